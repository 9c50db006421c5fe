// SPDX-License-Identifier: GPL-2.0
/* Maps a page from code that it has made itself, and names that code only a second later, at exit. */
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#define CALLS 5

/* Each passes its arguments on to syscall(), whose address is in the last word. */
#ifdef __x86_64__
/* push %rbp; mov %rsp, %rbp; push $0; push $0; call *2(%rip); leave; ret */
static const uint8_t code[] = { 0x55, 0x48, 0x89, 0xe5, 0x6a, 0, 0x6a, 0,
				0xff, 0x15, 2,	  0,	0,    0, 0xc9, 0xc3 };
#else
/* stp x29, x30, [sp, -16]!; mov x29, sp; mov x6, 0; ldr x16, .+20; blr x16; ldp; ret; nop */
static const uint32_t code[] = { 0xa9bf7bfd, 0x910003fd, 0xd2800006, 0x580000b0,
				 0xd63f0200, 0xa8c17bfd, 0xd65f03c0, 0xd503201f };
#endif

int main(void)
{
	char *page = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC,
			  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	long (*compiled)(long, long, long, long, long, long) = (void *)page;
	uintptr_t target = (uintptr_t)syscall;
	char path[32];
	FILE *map;

	memcpy(page, code, sizeof(code));
	memcpy(page + sizeof(code), &target, sizeof(target));
	__builtin___clear_cache(page, page + sizeof(code));
	for (int i = 0; i < CALLS; i++)
		if (compiled(SYS_mmap, 0, 1, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1) == -1)
			return 1;

	/* The watcher has the samples well before that, as it would have a real program's. */
	sleep(1);
	snprintf(path, sizeof(path), "/tmp/perf-%d.map", getpid());
	map = fopen(path, "w");
	if (!map)
		return 1;
	fprintf(map, "%lx %zx Shop.checkOut\n", (unsigned long)page, sizeof(code));
	return fclose(map);
}
