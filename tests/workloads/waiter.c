// SPDX-License-Identifier: GPL-2.0
/* Sleeps once, for one known reason, until a child ends that after 0.4 s. usage: waiter MODE */
#include <fcntl.h>
#include <linux/futex.h>
#include <linux/io_uring.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/sem.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define DELAY_US 400000
#define HOUR (&(struct timespec){ 3600 })

static void check(int ok)
{
	if (!ok) {
		perror("waiter");
		exit(1);
	}
}

/* Returns true in the child, once its parent has had time to fall asleep. */
static int later(void)
{
	if (fork())
		return 0;
	prctl(PR_SET_NAME, "waker");
	usleep(DELAY_US);
	return 1;
}

static void for_io_uring(void)
{
	struct io_uring_params ring = { 0 };
	int pair[2], fd = syscall(SYS_io_uring_setup, 1, &ring);
	struct io_uring_sqe *entry;
	char *queue, byte;

	check(fd >= 0 && !socketpair(AF_UNIX, SOCK_STREAM, 0, pair));
	queue = mmap(NULL, ring.sq_off.array + 4, PROT_WRITE, MAP_SHARED, fd, IORING_OFF_SQ_RING);
	entry = mmap(NULL, sizeof(*entry), PROT_WRITE, MAP_SHARED, fd, IORING_OFF_SQES);
	if (later())
		_exit(write(pair[1], "", 1) != 1);
	*entry = (struct io_uring_sqe){ IORING_OP_RECV, .fd = pair[0], .addr = (long)&byte,
					.len = 1 };
	*(unsigned int *)(queue + ring.sq_off.tail) = 1;
	check(syscall(SYS_io_uring_enter, fd, 1, 1, IORING_ENTER_GETEVENTS, NULL, 0) == 1);
}

static void for_child(void)
{
	if (later())
		_exit(0);
	check(wait(NULL) > 0);
}

static void for_vfork(void)
{
	/* The child has memory of its own, but the parent waits all the same. */
	if (!syscall(SYS_clone, CLONE_VFORK | SIGCHLD, 0, 0, 0, 0)) {
		prctl(PR_SET_NAME, "waker");
		_exit(usleep(DELAY_US));
	}
}

static const sigset_t *expect_signal(void)
{
	static sigset_t set;

	sigaddset(&set, SIGCHLD);
	sigprocmask(SIG_BLOCK, &set, NULL);
	if (later())
		_exit(0);
	return &set;
}

static void for_signal(void)
{
	check(sigwaitinfo(expect_signal(), NULL) == SIGCHLD);
}

static void for_signalfd(void)
{
	struct signalfd_siginfo info;

	check(read(signalfd(-1, expect_signal(), 0), &info, sizeof(info)) > 0);
}

static void for_semaphore(void)
{
	int set = semget(IPC_PRIVATE, 1, 0600);

	if (later())
		_exit(semop(set, &(struct sembuf){ .sem_op = 1 }, 1));
	check(!semop(set, &(struct sembuf){ .sem_op = -1 }, 1) && !semctl(set, 0, IPC_RMID));
}

/* The child inherits the first lock, and its exit releases that. */
static void for_file(int (*lock)(int fd))
{
	int fd = open("locked", O_RDWR | O_CREAT, 0600);

	check(!lock(fd));
	if (later())
		_exit(0);
	check(!close(fd) && !lock(open("locked", O_RDWR)) && !unlink("locked"));
}

static int lock_whole(int fd)
{
	return flock(fd, LOCK_EX);
}

static int lock_range(int fd)
{
	return fcntl(fd, F_OFD_SETLKW, &(struct flock){ .l_type = F_WRLCK });
}

static void for_flock(void)
{
	for_file(lock_whole);
}

static void for_fcntl(void)
{
	for_file(lock_range);
}

static void for_eventfd(void)
{
	int fd = eventfd(0, 0);
	eventfd_t value;

	if (later())
		_exit(eventfd_write(fd, 1));
	check(!eventfd_read(fd, &value));
}

/* Nothing ends these three. After a stop, the kernel resumes them by restart_syscall. */
static void sleep_on(void)
{
	nanosleep(HOUR, NULL);
}

static void poll_on(void)
{
	poll(NULL, 0, 3600000);
}

static void futex_on(void)
{
	syscall(SYS_futex, &(int){ 0 }, FUTEX_WAIT_PRIVATE, 0, HOUR);
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(void);
	} modes[] = {
		{ "io_uring", for_io_uring }, { "child", for_child },
		{ "vfork", for_vfork },	      { "signal", for_signal },
		{ "signalfd", for_signalfd }, { "semaphore", for_semaphore },
		{ "flock", for_flock },	      { "fcntl", for_fcntl },
		{ "eventfd", for_eventfd },   { "sleep", sleep_on },
		{ "poll", poll_on },	      { "futex", futex_on },
	};

	for (size_t i = 0; argc == 2 && i < sizeof(modes) / sizeof(*modes); i++) {
		if (strcmp(argv[1], modes[i].name))
			continue;
		prctl(PR_SET_NAME, argv[1]);
		modes[i].run();
		prctl(PR_SET_NAME, "waiter");
		return 0;
	}
	fputs("usage: waiter MODE\n", stderr);
	return 2;
}
