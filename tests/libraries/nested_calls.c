/* Built with -finstrument-functions. */
static __attribute__((noinline)) int inner_function(int number)
{
	return number + 1;
}

int outer_function(int number)
{
	return inner_function(number) + inner_function(-number);
}
