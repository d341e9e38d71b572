! A submodule reads a private array of its module.
program main
use m
character(8) :: arg
call get_command_argument(1,arg)
read(arg,*) n
n=n+2
call run(n)
end
