use crate::patches::{assert_patch, assert_patches};

#[test]
fn an_update_on_every_step_moves_into_the_branch_that_needs_it() {
    let patch = "
 program probe
   real :: u(20, 20) = 1
-  !$acc data copyin(u)
+  !$acc data copy(u)
   do step = 1, 9
     !$acc kernels
     u = u + 1
     !$acc end kernels
-    !$acc update self(u)
+    !$acc update self(u(:, 19))
     u(:, 20) = u(:, 19)
+    !$acc update device(u(:, 20))
-    !$acc update device(u)
-    if (step == 5) print *, u(2, 2)
+    if (step == 5) then
+      !$acc update self(u(2:2, 2))
+      print *, u(2, 2)
+    end if
   end do
   !$acc end data
   print *, sum(u)
 end program";
    assert_patch("updates", "probe.f90", &patch.replace("step", "k"));
}

#[test]
fn updates_stay_where_the_host_reads_an_older_state() {
    let unchanged = "
 program snapshot
   real :: u(20) = 1
   !$acc data copy(u)
   do k = 1, 9
     !$acc update self(u)
     !$acc kernels
     u = u + 1
     !$acc end kernels
     print *, u(2)
   end do
   !$acc end data
 end program";
    assert_patches("updates", &[("snapshot.f90", unchanged)]);
}

#[test]
fn each_copy_keeps_only_the_directions_that_are_needed() {
    let patch = "
 subroutine blend(n, from, to, part)
   real :: from(n), to(n), part(n), scratch(n)
-  !$acc parallel loop copy(to)
+  !$acc parallel loop copyout(to) copyin(from) create(scratch)
   do i = 1, n
     to(i) = from(i)
     scratch(i) = 0
   end do
   !$acc parallel loop
   do i = 2, n
     part(i) = 0
   end do
 end subroutine";
    assert_patches("copies", &[("blend.f90", patch)]);
}
