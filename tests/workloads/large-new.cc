// SPDX-License-Identifier: GPL-2.0
/* Asks each form of operator new for more than any allocator has at hand. */
#include <new>
#include <sys/wait.h>
#include <unistd.h>

static constexpr std::size_t size = 96 << 20;
static constexpr std::align_val_t alignment{ 64 };
static void *volatile kept;

#define SITE(name, call)                                     \
	extern "C" __attribute__((noipa)) void site_##name() \
	{                                                    \
		kept = call;                                 \
	}

SITE(plain, operator new(size))
SITE(array, operator new[](size))
SITE(nothrow, operator new(size, std::nothrow))
SITE(array_nothrow, operator new[](size, std::nothrow))
SITE(aligned, operator new(size, alignment))
SITE(array_aligned, operator new[](size, alignment))
SITE(aligned_nothrow, operator new(size, alignment, std::nothrow))
SITE(array_aligned_nothrow, operator new[](size, alignment, std::nothrow))

/* An allocator may take more than it was asked for, and have the rest for the next call. */
static void alone(void (*site)())
{
	if (!fork()) {
		site();
		_exit(0);
	}
	wait(nullptr);
}

int main()
{
	alone(site_plain);
	alone(site_array);
	alone(site_nothrow);
	alone(site_array_nothrow);
	alone(site_aligned);
	alone(site_array_aligned);
	alone(site_aligned_nothrow);
	alone(site_array_aligned_nothrow);
}
