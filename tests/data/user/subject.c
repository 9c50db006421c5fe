// SPDX-License-Identifier: GPL-2.0
/*
 * Samples itself, as the module would, at each breakpoint or single step. Writes
 * the samples to standard output, closes that, and waits for its input to end.
 */
#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <ucontext.h>
#include <unistd.h>

#include "samptrace_record.h"

#define STACK_BYTES 16384
#define FUNCTION __attribute__((noipa))
/* Keeps the call before it from becoming a jump. */
#define STAY() __asm__ volatile("nop")

#ifndef LEAF
#define LEAF leaf
#endif

static int memory;

static void on_trap(int signal, siginfo_t *info, void *context)
{
	static const int order[] = { REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI,
				     REG_RBP, REG_RSP, REG_R8,	REG_R9,	 REG_R10, REG_R11,
				     REG_R12, REG_R13, REG_R14, REG_R15, REG_RIP };
	static __u64 room[(sizeof(struct samptrace_user_stack) + STACK_BYTES) / 8];
	const greg_t *regs = ((ucontext_t *)context)->uc_mcontext.gregs;
	struct samptrace_user_stack *sample = (void *)room;

	for (int i = 0; i < SAMPTRACE_USER_REGS; i++)
		sample->regs[i] = regs[order[i]];
	sample->size = pread(memory, sample->data, STACK_BYTES, regs[REG_RSP]);
	if (write(STDOUT_FILENO, room, sizeof(room)) != sizeof(room))
		_exit(1);
}

static FUNCTION void LEAF(void)
{
	__asm__ volatile("int3; nop"); /* line of leaf */
}

static inline __attribute__((always_inline)) void inlined(void)
{
	LEAF(); /* line of inlined */
	STAY();
}

static FUNCTION void middle(void)
{
	inlined(); /* line of middle */
	STAY();
}

static FUNCTION void *outer(void *unused)
{
	middle(); /* line of outer */
	return NULL;
}

static FUNCTION void mangled(void) __asm__("_ZN4shop4cart3addEi");
static void mangled(void)
{
	LEAF();
	STAY();
}

static FUNCTION void on_signal(int signal)
{
	LEAF();
	STAY();
}

static FUNCTION void recurse(int depth)
{
	if (depth)
		recurse(depth - 1);
	else
		LEAF();
	STAY();
}

/* Passes through the PLT, the lazy binder, malloc(), a system call and the vdso. */
static FUNCTION void work(void)
{
	void *volatile block = malloc(1 << 20);
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	free(block);
}

/* The flags are pushed for a moment, which the unwinder must be told. */
#define CHANGE_FLAGS(how)                                                     \
	__asm__ volatile("pushfq; .cfi_adjust_cfa_offset 8;" how ", (%%rsp);" \
			 "popfq; .cfi_adjust_cfa_offset -8" ::                \
				 : "memory", "cc")

static FUNCTION void step(void)
{
	CHANGE_FLAGS("orq $0x100");
	work();
	CHANGE_FLAGS("andq $~0x100");
}

static FUNCTION void call_jit(void)
{
	/* push %rbp; mov %rsp, %rbp; call *%rdi; pop %rbp; ret */
	static const unsigned char code[] = { 0x55, 0x48, 0x89, 0xe5, 0xff, 0xd7, 0x5d, 0xc3 };
	void *page = mmap((void *)0x20000000, 4096, PROT_READ | PROT_WRITE | PROT_EXEC,
			  MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0);

	memcpy(page, code, sizeof(code));
	((void (*)(void (*)(void)))page)(LEAF);
	STAY();
}

/* As a JVM does. */
static void write_map(void)
{
	char path[32];
	FILE *map;

	snprintf(path, sizeof(path), "/tmp/perf-%d.map", getpid());
	map = fopen(path, "w");
	fputs("20000000 8 Shop.checkOut\n", map);
	fclose(map);
}

/* Its symbol is all that tells that it is not the program's own. */
static FUNCTION void allocator(void) __asm__("tc_newarray_aligned");
static void allocator(void)
{
	LEAF();
	STAY();
}

static FUNCTION void two_sites(void)
{
	__asm__ volatile("int3; nop");
	allocator();
	__asm__ volatile("int3; nop");
}

static FUNCTION void call_plugin(const char *path)
{
	void (*entry)(void (*)(void)) = dlsym(dlopen(path, RTLD_NOW), "plugin_entry");

	entry(LEAF);
	STAY();
}

static FUNCTION void run(const char *mode)
{
	pthread_t thread;

	if (!strcmp(mode, "plain")) {
		outer(NULL);
	} else if (!strcmp(mode, "thread")) {
		pthread_create(&thread, NULL, outer, NULL);
		pthread_join(thread, NULL);
	} else if (!strcmp(mode, "signal")) {
		signal(SIGUSR1, on_signal);
		raise(SIGUSR1);
	} else if (!strcmp(mode, "mangled")) {
		mangled();
	} else if (!strcmp(mode, "deep")) {
		recurse(400);
	} else if (!strcmp(mode, "step")) {
		step();
	} else if (!strcmp(mode, "jit")) {
		call_jit();
	} else if (!strcmp(mode, "jit-late")) {
		atexit(write_map);
		call_jit();
	} else if (!strcmp(mode, "sites")) {
		two_sites();
	} else {
		call_plugin(mode);
	}
	STAY();
}

int main(int argc, char **argv)
{
	struct sigaction action = { .sa_sigaction = on_trap, .sa_flags = SA_SIGINFO };
	char byte;

	memory = open("/proc/self/mem", O_RDONLY);
	sigaction(SIGTRAP, &action, NULL);
	run(argv[1]);
	close(STDOUT_FILENO);
	return read(STDIN_FILENO, &byte, 1);
}
