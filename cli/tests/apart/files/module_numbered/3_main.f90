! The module statement has a sequence number in column 73, and another file reads its array.
program main
use fields
character(8) :: arg
call get_command_argument(1,arg)
read(arg,*) n
n=n+2
call run(n)
end
