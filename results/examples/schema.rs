//! Prints the JSON Schema of `report.json`.

fn main() {
    print!("{}", acctune_results::Report::schema());
}
