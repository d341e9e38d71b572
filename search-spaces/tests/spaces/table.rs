use acctune_spaces::{Cell, Factor, Space, Table};

fn table() -> Table {
    let names = ["layout", "size", "constant"].map(String::from);
    let row =
        |layout: &str, size| vec![Cell::Word(layout.into()), Cell::Number(size), Cell::Number(7.0)];
    Table::new(&names, &[row("rows", 128.0), row("columns", 32.0), row("rows", 32.0)]).unwrap()
}

#[test]
fn the_axes_are_the_parameters_that_vary_with_their_values_in_order() {
    let table = table();
    assert_eq!((Space::size(&table), table.axes()), (3, &[2, 2][..]));
    assert_eq!(table.coordinates(table.point(0).parts[0]), [1, 1]);
    assert_eq!(table.at(&[0, 0]), Some(table.point(1).parts[0]));
    assert_eq!(table.at(&[0, 1]), None);
}

#[test]
fn words_become_labels_and_numbers_are_scaled() {
    let table = table();
    assert_eq!(table.labels(), 1);
    assert_eq!(table.features(table.point(0).parts[0]), [1.0, 1.0]);
    assert_eq!(table.features(table.point(1).parts[0]), [0.0, 0.0]);
}
