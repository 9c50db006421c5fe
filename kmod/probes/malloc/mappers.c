// SPDX-License-Identifier: GPL-2.0
/*
 * A thread of a chosen process that maps code from a file that the watcher has not seen is held until the watcher
 * has looked for allocators in it. Otherwise a short program would be over before it was probed.
 *
 * The mapping is noticed in a handler, under the mmap lock, so the wait is an errand.
 */
#include <linux/hash.h>
#include <linux/random.h>
#include <linux/siphash.h>
#include <net/genetlink.h>

#include "base/refuse.h"
#include "base/compat.h"
#include "core/route.h"
#include "probes/malloc/mappers.h"
#include "probes/shared/errands.h"

#define SEEN_BITS 12
/* A watcher that does nothing for this long is not waited for until it next answers. */
#define PATIENCE (5 * HZ)

struct hold {
	struct task_struct *task; /* only compared */
	struct follower *follower;
	u64 salt; /* the follower's, then */
	u64 inode, version, ticket;
	struct list_head waiting;
};

/* A watch's part. The port, the salt and the watcher change only under both locks. */
struct follower {
	u32 port; /* 0 while closed */
	pid_t watcher;
	u64 salt; /* even; it keeps its versions of files apart from other watches' */
	atomic_t progress;
	bool is_stalled;
	bool escaped;
};

/* Versions of files. One that has been pushed out is asked about again. */
static u64 seen[1 << SEEN_BITS];
static DECLARE_WAIT_QUEUE_HEAD(released);

/* Over the rest. Taken after the control lock. */
static DEFINE_MUTEX(lock);
static struct follower followers[ST_OUTPUTS];
static u16 family;
static u64 last_ticket;
static LIST_HEAD(waiting);

/* Tells files apart, and a file from what it was before it was written over. Never 0. */
static u64 version_of(const struct inode *inode)
{
	static const siphash_key_t key;
	struct timespec64 changed = st_inode_ctime(inode);

	return siphash_4u64((u64)inode->i_sb->s_dev << 32 | inode->i_generation, inode->i_ino,
			    i_size_read(inode), changed.tv_sec * NSEC_PER_SEC + changed.tv_nsec,
			    &key) |
	       1;
}

static u64 *place_of(u64 version)
{
	return &seen[hash_64(version, SEEN_BITS)];
}

static bool tell_watcher(const struct hold *hold)
{
	struct sk_buff *message = genlmsg_new(64, GFP_KERNEL);
	struct nlmsghdr *header = message ? nlmsg_put(message, 0, 0, family, GENL_HDRLEN, 0) : NULL;

	lockdep_assert_held(&lock);
	if (!header || nla_put_u32(message, SAMPTRACE_ATTR_TID, current->pid) ||
	    nla_put_u64_64bit(message, SAMPTRACE_ATTR_INODE, hold->inode, SAMPTRACE_ATTR_PAD) ||
	    nla_put_u64_64bit(message, SAMPTRACE_ATTR_TICKET, hold->ticket, SAMPTRACE_ATTR_PAD)) {
		nlmsg_free(message);
		return false;
	}
	*(struct genlmsghdr *)nlmsg_data(header) =
		(struct genlmsghdr){ SAMPTRACE_CMD_MAPPED, SAMPTRACE_GENL_VERSION };
	nlmsg_end(message, header);
	return !genlmsg_unicast(&init_net, message, hold->follower->port);
}

/* Returns whether there is an answer to wait for. */
static bool ask(struct hold *hold)
{
	struct follower *follower = hold->follower;

	lockdep_assert_held(&lock);
	if (!follower->port || follower->salt != hold->salt ||
	    *place_of(hold->version) == hold->version)
		return false;
	hold->ticket = ++last_ticket;
	if (!tell_watcher(hold) || follower->is_stalled) {
		WRITE_ONCE(follower->escaped, true);
		return false;
	}
	list_add_tail(&hold->waiting, &waiting);
	return true;
}

static void wait_for_watcher(struct hold *hold)
{
	long left;
	int before;

	mutex_lock(&lock);
	if (ask(hold)) {
		mutex_unlock(&lock);
		do {
			before = atomic_read(&hold->follower->progress);
			left = wait_event_killable_timeout(released, list_empty(&hold->waiting),
							   PATIENCE);
		} while (!left && atomic_read(&hold->follower->progress) != before);
		mutex_lock(&lock);
		if (!left && !list_empty(&hold->waiting)) {
			hold->follower->is_stalled = true;
			WRITE_ONCE(hold->follower->escaped, true);
		}
		list_del_init(&hold->waiting);
	}
	mutex_unlock(&lock);
}

static void wait_in_errand(void *data)
{
	struct hold *hold = data;

	if (hold->task == current && !(current->flags & PF_EXITING) &&
	    !fatal_signal_pending(current))
		wait_for_watcher(hold);
}

static void hold_for(unsigned int watch, const struct inode *inode)
{
	struct follower *follower = &followers[st_index_of(watch)];
	u64 salt = READ_ONCE(follower->salt);
	struct hold hold = { current, follower, salt, inode->i_ino };

	if (!READ_ONCE(follower->port) || current->tgid == READ_ONCE(follower->watcher))
		return;
	hold.version = version_of(inode) ^ salt;
	if (READ_ONCE(*place_of(hold.version)) != hold.version &&
	    st_filter_matches_in(watch, current, current->mm) &&
	    !st_send_on_errand(wait_in_errand, &hold, 0))
		WRITE_ONCE(follower->escaped, true);
}

bool st_mappers_enter(struct st_call *call)
{
	const struct vm_area_struct *vma = (void *)call->args[0];
	unsigned int watch;

	/* Uprobes go into private, read-only mappings alone. */
	if ((vma->vm_flags & (VM_EXEC | VM_WRITE | VM_MAYSHARE)) != VM_EXEC || !vma->vm_file ||
	    vma->vm_mm != current->mm || !S_ISREG(file_inode(vma->vm_file)->i_mode))
		return false;
	st_for_each_output(watch, st_all_outputs(SAMPTRACE_PROBE_MALLOC))
		hold_for(watch, file_inode(vma->vm_file));
	return false;
}

int st_mappers_open(unsigned int watch, const struct genl_info *info)
{
	const struct nlattr *attr = info->attrs[SAMPTRACE_ATTR_MAPPED_PORT];
	struct follower *follower = &followers[st_index_of(watch)];

	WRITE_ONCE(follower->escaped, false);
	if (!attr || !nla_get_u32(attr))
		return 0;
	/* ADD_ALLOCATORS knows a watch by its process. */
	if (st_mappers_own_watch())
		return st_refuse(info->extack, -EBUSY,
				 "this process already follows allocators in another watch");
	if (st_errands_get())
		return -ENOMEM;
	mutex_lock(&lock);
	family = info->nlhdr->nlmsg_type;
	follower->is_stalled = false;
	WRITE_ONCE(follower->salt, get_random_u64() << 1);
	WRITE_ONCE(follower->watcher, current->tgid);
	WRITE_ONCE(follower->port, nla_get_u32(attr));
	mutex_unlock(&lock);
	return 0;
}

void st_mappers_close(unsigned int watch)
{
	struct follower *follower = &followers[st_index_of(watch)];
	struct hold *hold, *next;

	lockdep_assert_held(&st_control_lock);
	if (!follower->port)
		return;
	mutex_lock(&lock);
	WRITE_ONCE(follower->port, 0);
	list_for_each_entry_safe(hold, next, &waiting, waiting) {
		if (hold->follower == follower)
			list_del_init(&hold->waiting);
	}
	mutex_unlock(&lock);
	wake_up_all(&released);
	st_errands_put();
}

unsigned int st_mappers_own_watch(void)
{
	lockdep_assert_held(&st_control_lock);
	for (unsigned int i = 0; i < ST_OUTPUTS; i++) {
		if (followers[i].port && followers[i].watcher == current->tgid)
			return BIT(i);
	}
	return 0;
}

/* All wait for the control lock meanwhile. */
void st_mappers_note_progress(void)
{
	for (unsigned int i = 0; i < ST_OUTPUTS; i++)
		atomic_inc(&followers[i].progress);
}

void st_mappers_release(unsigned int watch, u64 ticket)
{
	struct follower *follower = &followers[st_index_of(watch)];
	struct hold *hold, *next;

	atomic_inc(&follower->progress);
	mutex_lock(&lock);
	follower->is_stalled = false;
	/* A thread that is still here has had its mapping all the while that the watcher looked. */
	list_for_each_entry_safe(hold, next, &waiting, waiting) {
		if (hold->follower == follower && hold->ticket == ticket) {
			WRITE_ONCE(*place_of(hold->version), hold->version);
			list_del_init(&hold->waiting);
		}
	}
	mutex_unlock(&lock);
	wake_up_all(&released);
}

bool st_mappers_escaped(unsigned int watch)
{
	return READ_ONCE(followers[st_index_of(watch)].escaped);
}
