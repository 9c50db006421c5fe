// SPDX-License-Identifier: GPL-2.0
/* Leaves the CPU, or enters the kernel, for one known reason. usage: switcher MODE COUNT */
#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define DISK "/dev/vda"
#define BLOCK 4096
#define PAGE ((long)getpagesize())
#define SITE static __attribute__((noipa)) void

static long count;
static int there[2], back[2];
static sem_t ping, pong;

static void check(int ok)
{
	if (!ok) {
		perror("switcher");
		exit(1);
	}
}

/* Runs both on one CPU, so that each has to make way for the other. */
static void in_pair(void *(*partner)(void *), void (*self)(void))
{
	pthread_t thread;
	cpu_set_t cpus;

	CPU_ZERO(&cpus);
	CPU_SET(sched_getcpu(), &cpus);
	check(!sched_setaffinity(0, sizeof(cpus), &cpus));
	check(!pthread_create(&thread, NULL, partner, NULL));
	pthread_setname_np(thread, "partner");
	self();
	pthread_join(thread, NULL);
}

static void *echo_bytes(void *unused)
{
	char byte;

	for (long i = 0; i < count; i++)
		check(read(there[0], &byte, 1) == 1 && write(back[1], &byte, 1) == 1);
	return unused;
}

SITE site_exchange(void)
{
	char byte = 0;

	for (long i = 0; i < count; i++)
		check(write(there[1], &byte, 1) == 1 && read(back[0], &byte, 1) == 1);
}

static void by_pipe(void)
{
	check(!pipe(there) && !pipe(back));
	in_pair(echo_bytes, site_exchange);
}

static void by_socket(void)
{
	check(!socketpair(AF_UNIX, SOCK_STREAM, 0, there) &&
	      !socketpair(AF_UNIX, SOCK_STREAM, 0, back));
	in_pair(echo_bytes, site_exchange);
}

static void *echo_posts(void *unused)
{
	for (long i = 0; i < count; i++)
		check(!sem_wait(&ping) && !sem_post(&pong));
	return unused;
}

SITE site_post(void)
{
	for (long i = 0; i < count; i++)
		check(!sem_post(&ping) && !sem_wait(&pong));
}

static void by_futex(void)
{
	check(!sem_init(&ping, 0, 0) && !sem_init(&pong, 0, 0));
	in_pair(echo_posts, site_post);
}

SITE site_yield(void)
{
	for (long i = 0; i < count; i++)
		sched_yield();
}

static void *yield_too(void *unused)
{
	site_yield();
	return unused;
}

static void by_yield(void)
{
	/* The fair scheduler may let a task that yields run on. */
	check(!sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){ 1 }));
	in_pair(yield_too, site_yield);
}

static long used_centiseconds(void)
{
	struct timespec used;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
	return used.tv_sec * 100 + used.tv_nsec / 10000000;
}

/* For COUNT times 10 ms of CPU time, however much of it went on starting. */
SITE site_compute(void)
{
	long end = used_centiseconds() + count;

	do {
		for (volatile int i = 0; i < 100000; i++)
			;
	} while (used_centiseconds() < end);
}

static void *compute_too(void *unused)
{
	site_compute();
	return unused;
}

static void by_preemption(void)
{
	in_pair(compute_too, site_compute);
}

SITE site_poll(void)
{
	for (long i = 0; i < count; i++)
		poll(NULL, 0, 5);
}

SITE site_sleep(void)
{
	for (long i = 0; i < count; i++)
		usleep(5000);
}

SITE site_disk(void)
{
	static char block[BLOCK] __attribute__((aligned(BLOCK)));
	int fd = open(DISK, O_RDONLY | O_DIRECT);

	for (long i = 0; i < count; i++)
		check(read(fd, block, BLOCK) == BLOCK);
}

SITE site_fault(void)
{
	char *disk = mmap(NULL, count * PAGE, PROT_READ, MAP_SHARED, open(DISK, O_RDONLY), 0);

	check(disk != MAP_FAILED && !madvise(disk, count * PAGE, MADV_RANDOM));
	for (long i = 0; i < count; i++)
		check(!((volatile char *)disk)[i * PAGE]);
}

static void *do_nothing(void *unused)
{
	return unused;
}

static void by_exit(void)
{
	pthread_t thread;

	for (long i = 0; i < count; i++)
		check(!pthread_create(&thread, NULL, do_nothing, NULL) &&
		      !pthread_join(thread, NULL));
}

SITE site_long_sleep(void)
{
	check(!usleep(500000));
}

static void one_long_sleep_among_many(void)
{
	by_pipe();
	site_long_sleep();
}

SITE site_calls(void)
{
	for (long i = 0; i < count; i++) {
		syscall(SYS_getppid);
		close(-1);
	}
}

static void ignore_trap(int number)
{
	(void)number;
}

/* A filter refuses getppid and getuid. The threads and the read can give returns that have no start either. */
static void refused_calls(void)
{
	struct sock_filter rules[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
		BPF_JUMP(BPF_JMP | BPF_JEQ, SYS_getppid, 0, 1),
		BPF_STMT(BPF_RET, SECCOMP_RET_ERRNO | EXDEV),
		BPF_JUMP(BPF_JMP | BPF_JEQ, SYS_getuid, 0, 1),
		BPF_STMT(BPF_RET, SECCOMP_RET_TRAP),
		BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW),
	};
	char byte;

	check(!prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){ 6, rules }));
	check(read(STDIN_FILENO, &byte, 1) >= 0);
	site_calls();
	signal(SIGSYS, ignore_trap);
	syscall(SYS_getuid);
	count = 3;
	by_exit();
}

static long now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec * 1000000000 + time.tv_nsec;
}

static void *rename_often(void *unused)
{
	char name[32];

	for (long i = 0; i < count; i++) {
		snprintf(name, sizeof(name), "%ld", i);
		prctl(PR_SET_NAME, name);
	}
	return unused;
}

/* In a thread, so that the process keeps its own. */
static void take_names(void)
{
	pthread_t thread;

	pthread_create(&thread, NULL, rename_often, NULL);
	pthread_join(thread, NULL);
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(void);
	} modes[] = {
		{ "pipe", by_pipe },	      { "socket", by_socket },
		{ "futex", by_futex },	      { "yield", by_yield },
		{ "preempt", by_preemption }, { "poll", site_poll },
		{ "sleep", site_sleep },      { "disk", site_disk },
		{ "fault", site_fault },      { "exit", by_exit },
		{ "calls", site_calls },      { "long", one_long_sleep_among_many },
		{ "refused", refused_calls }, { "names", take_names },
	};

	for (size_t i = 0; argc == 3 && i < sizeof(modes) / sizeof(*modes); i++) {
		long start = now();

		if (strcmp(argv[1], modes[i].name))
			continue;
		count = atol(argv[2]);
		modes[i].run();
		printf("%ld\n", now() - start);
		return 0;
	}
	fputs("usage: switcher MODE COUNT\n", stderr);
	return 2;
}
