// SPDX-License-Identifier: GPL-2.0
/*
 * usage: staller SEED COUNT [LINK... ROOT]
 *
 * Makes COUNT stalls, one after another, amid other work. In each, a victim waits for a chain of
 * up to three threads or processes, of which the last does something slow. The seed chooses how,
 * unless that is given. It prints a line for each: the victim's tid, the root's, and the words.
 */
#include <arpa/inet.h>
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define SLOW_US 200000
#define MAX_LINKS 3
#define CHATTERS 3
#define NAMED __attribute__((noipa))

enum kind {
	MUTEX,
	RWLOCK,
	PIPE,
	SOCKET,
	KERNEL,
	SLEEP,
	FSYNC,
	BUSY,
	QUEUE,
	KINDS
};

static const char *const names[KINDS] = { "mutex", "rwlock", "pipe", "socket", "kernel",
					  "sleep", "fsync",  "busy", "queue" };

/* The thread before it in the chain waits, and the one after it lets go. */
struct link {
	enum kind kind;
	pthread_mutex_t mutex;
	pthread_rwlock_t rwlock;
	int ends[2];
	pthread_t blocker;
	volatile pid_t blocker_tid;
};

/* Processes share it too. */
static struct {
	struct link links[MAX_LINKS];
	long count;
	enum kind root;
	pthread_barrier_t ready;
	sem_t hog;
	pid_t tids[MAX_LINKS + 1];
} * chain;

static void check(bool ok)
{
	if (!ok) {
		perror("staller");
		exit(1);
	}
}

static long microseconds(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

/* A macro, so that the time is its caller's own. */
#define spin()                                                             \
	for (long end = microseconds() + SLOW_US; microseconds() < end;) { \
		for (volatile int i = 0; i < 10000; i++)                   \
			;                                                  \
	}

static void tell_fixture(const char *command)
{
	int fd = open("/proc/fixture", O_WRONLY);

	check(dprintf(fd, "%s mutex 1 0 0", command) > 0);
	close(fd);
}

static void *block(void *link)
{
	((struct link *)link)->blocker_tid = gettid();
	tell_fixture("block");
	return NULL;
}

static bool file_has(pid_t tid, const char *name, const char *word)
{
	char path[64], text[1024] = "";
	bool found;
	int fd;

	snprintf(path, sizeof(path), "/proc/%d/%s", tid, name);
	fd = open(path, O_RDONLY);
	found = read(fd, text, sizeof(text) - 1) > 0 && strstr(text, word);
	close(fd);
	return found;
}

/* Before Linux 5.16, wchan needs frame pointers. */
static bool sleeps_in_fixture(pid_t tid)
{
	return !file_has(tid, "status", "(running)") && file_has(tid, "stack", "fixture_block");
}

static void take(struct link *link)
{
	if (link->kind == MUTEX)
		pthread_mutex_lock(&link->mutex);
	if (link->kind == RWLOCK)
		pthread_rwlock_wrlock(&link->rwlock);
	if (link->kind != KERNEL)
		return;
	check(!pthread_create(&link->blocker, NULL, block, link));
	while (!sleeps_in_fixture(link->blocker_tid))
		usleep(500);
}

static NAMED void let_go(struct link *link)
{
	if (link->kind == MUTEX) {
		pthread_mutex_unlock(&link->mutex);
	} else if (link->kind == RWLOCK) {
		pthread_rwlock_unlock(&link->rwlock);
	} else if (link->kind == KERNEL) {
		tell_fixture("release");
		pthread_join(link->blocker, NULL);
	} else {
		check(write(link->ends[1], "", 1) == 1);
	}
}

static NAMED void wait_for(struct link *link)
{
	char byte;

	if (link->kind == MUTEX)
		check(!pthread_mutex_lock(&link->mutex) && !pthread_mutex_unlock(&link->mutex));
	else if (link->kind == RWLOCK)
		check(!pthread_rwlock_rdlock(&link->rwlock) &&
		      !pthread_rwlock_unlock(&link->rwlock));
	else if (link->kind == KERNEL)
		tell_fixture("contend");
	else
		check(read(link->ends[0], &byte, 1) == 1);
}

static NAMED void root_sleep(void)
{
	check(!usleep(SLOW_US));
}

static NAMED void root_fsync(void)
{
	static const char block[4096];
	int disk = open("/dev/vda", O_WRONLY);

	for (long end = microseconds() + SLOW_US; microseconds() < end;)
		check(pwrite(disk, block, sizeof(block), 0) > 0 && !fsync(disk));
	close(disk);
}

static NAMED void root_busy(void)
{
	spin();
}

/* The hog takes the CPU as it is woken. */
static NAMED void root_queue(void)
{
	check(!sem_post(&chain->hog));
}

static NAMED void *hog(void *unused)
{
	prctl(PR_SET_NAME, "hog");
	check(!sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){ 1 }));
	while (!sem_wait(&chain->hog))
		spin();
	return unused;
}

static void *take_part(void *number)
{
	static void (*const roots[])(void) = { root_sleep, root_fsync, root_busy, root_queue };
	long place = (long)number;

	prctl(PR_SET_NAME, !place ? "victim" : place == chain->count ? "root" : "middle");
	chain->tids[place] = gettid();
	if (place)
		take(&chain->links[place - 1]);
	pthread_barrier_wait(&chain->ready);
	if (place < chain->count) {
		wait_for(&chain->links[place]);
	} else {
		/* So that the others have begun to wait. */
		usleep(10000);
		roots[chain->root - SLEEP]();
	}
	if (place)
		let_go(&chain->links[place - 1]);
	return NULL;
}

static void connect_by_tcp(int ends[2])
{
	struct sockaddr_in address = { AF_INET, 0, { htonl(INADDR_LOOPBACK) } };
	socklen_t size = sizeof(address);
	int server = socket(AF_INET, SOCK_STREAM, 0);

	ends[1] = socket(AF_INET, SOCK_STREAM, 0);
	check(!bind(server, (void *)&address, size) && !listen(server, 1) &&
	      !getsockname(server, (void *)&address, &size) &&
	      !connect(ends[1], (void *)&address, size));
	ends[0] = accept(server, NULL, NULL);
	close(server);
}

static void make_link(struct link *link, enum kind kind)
{
	pthread_rwlockattr_t for_rwlock;
	pthread_mutexattr_t for_mutex;

	*link = (struct link){ kind, .ends = { -1, -1 } };
	pthread_mutexattr_init(&for_mutex);
	pthread_mutexattr_setpshared(&for_mutex, PTHREAD_PROCESS_SHARED);
	pthread_mutex_init(&link->mutex, &for_mutex);
	pthread_rwlockattr_init(&for_rwlock);
	pthread_rwlockattr_setpshared(&for_rwlock, PTHREAD_PROCESS_SHARED);
	pthread_rwlock_init(&link->rwlock, &for_rwlock);
	if (kind == PIPE)
		check(!pipe(link->ends));
	if (kind == SOCKET)
		connect_by_tcp(link->ends);
}

static enum kind kind_named(const char *name)
{
	enum kind kind = 0;

	while (kind < KINDS && strcmp(names[kind], name))
		kind++;
	check(kind < KINDS);
	return kind;
}

/* The fixture has one lock, so a chain has at most one such link. */
static void plan(char **words, long count)
{
	bool has_kernel = false;

	chain->count = count ? count - 1 : 1 + random() % MAX_LINKS;
	chain->root = count ? kind_named(words[count - 1]) : SLEEP + random() % (KINDS - SLEEP);
	for (long i = 0; i < chain->count; i++) {
		make_link(&chain->links[i],
			  count ? kind_named(words[i]) : random() % (SLEEP - has_kernel));
		has_kernel |= chain->links[i].kind == KERNEL;
	}
}

static void stall(void)
{
	pthread_t threads[MAX_LINKS + 1] = { 0 };
	pthread_barrierattr_t shared;

	pthread_barrierattr_init(&shared);
	pthread_barrierattr_setpshared(&shared, PTHREAD_PROCESS_SHARED);
	pthread_barrier_init(&chain->ready, &shared, chain->count + 1);
	for (long place = 0; place <= chain->count; place++) {
		if (random() % 2) {
			check(!pthread_create(&threads[place], NULL, take_part, (void *)place));
		} else if (!fork()) {
			take_part((void *)place);
			_exit(0);
		}
	}
	for (long place = 0; place <= chain->count; place++)
		check(threads[place] ? !pthread_join(threads[place], NULL) : wait(NULL) > 0);
	printf("%d %d", chain->tids[0], chain->tids[chain->count]);
	for (long i = 0; i < chain->count; i++) {
		printf(" %s", names[chain->links[i].kind]);
		close(chain->links[i].ends[0]);
		close(chain->links[i].ends[1]);
	}
	printf(" %s\n", names[chain->root]);
}

static void *chatter(void *unused)
{
	static pthread_mutex_t turn = PTHREAD_MUTEX_INITIALIZER;

	prctl(PR_SET_NAME, "chatter");
	while (!pthread_mutex_lock(&turn)) {
		usleep(3000);
		pthread_mutex_unlock(&turn);
		usleep(3000);
	}
	return unused;
}

int main(int argc, char **argv)
{
	pthread_t thread;
	cpu_set_t cpus;

	check(argc >= 3 && argc <= 4 + MAX_LINKS && argc != 4);
	/* An emulator's CPUs take turns, and would stall each other. */
	CPU_ZERO(&cpus);
	CPU_SET(0, &cpus);
	check(!sched_setaffinity(0, sizeof(cpus), &cpus));
	chain = mmap(NULL, sizeof(*chain), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1,
		     0);
	check(chain != MAP_FAILED && !sem_init(&chain->hog, true, 0));
	for (int i = 0; i <= CHATTERS; i++)
		check(!pthread_create(&thread, NULL, i ? chatter : hog, NULL));
	srandom(atoi(argv[1]));
	for (int left = atoi(argv[2]); left; left--) {
		plan(argv + 3, argc - 3);
		stall();
	}
	return 0;
}
