// SPDX-License-Identifier: GPL-2.0
/*
 * task_work_add() is not exported, but the last fput() of a file has its release() run in the same
 * place. So files are kept ready to be dropped for that.
 */
#include <linux/anon_inodes.h>
#include <linux/file.h>
#include <linux/module.h>
#include <linux/slab.h>

#include "base/compat.h"
#include "base/context.h"
#include "probes/shared/errands.h"

/* That can be sent before a worker has made more. */
#define SPARES 256

struct errand {
	void (*run)(void *data); /* NULL while its file is spare */
	bool has_stand_in;
	struct delayed_work stand_in;
	u64 data[ST_ERRAND_SIZE / sizeof(u64)];
};

/* Filled by one task at a time, and taken by xchg(), which shows the taker the whole file. */
static struct file *spares[SPARES];

/* Keeps the work from being queued once the last user has gone. Taken after the control lock. */
static DEFINE_MUTEX(lock);
static unsigned int users;

static void refill(struct work_struct *work);
static DECLARE_WORK(refilling, refill);

static void stand_in(struct work_struct *work)
{
	struct errand *errand = container_of(to_delayed_work(work), struct errand, stand_in);

	errand->run(errand->data);
}

static int release(struct inode *inode, struct file *file)
{
	struct errand *errand = file->private_data;

	if (errand->run) {
		mutex_lock(&lock);
		if (users)
			queue_work(st_unbound_wq, &refilling);
		mutex_unlock(&lock);
		if (!errand->has_stand_in || cancel_delayed_work_sync(&errand->stand_in))
			errand->run(errand->data);
	}
	kfree(errand);
	return 0;
}

/* The owner keeps the module loaded until release() has returned. */
static const struct file_operations operations = { .owner = THIS_MODULE, .release = release };

static int fill_spares(void)
{
	for (unsigned int i = 0; i < SPARES; i++) {
		struct errand *errand;
		struct file *file;

		if (READ_ONCE(spares[i]))
			continue;
		errand = kzalloc(sizeof(*errand), GFP_KERNEL);
		if (!errand)
			return -ENOMEM;
		INIT_DELAYED_WORK(&errand->stand_in, stand_in);
		file = anon_inode_getfile("[samptrace]", &operations, errand, O_RDONLY);
		if (IS_ERR(file)) {
			kfree(errand);
			return PTR_ERR(file);
		}
		smp_store_release(&spares[i], file); /* pairs with take_spare() */
	}
	return 0;
}

/* Without spares, errands are refused, and their senders report that. */
static void refill(struct work_struct *work)
{
	fill_spares();
}

static struct file *take_spare(void)
{
	struct file *file = NULL;

	for (unsigned int i = 0; !file && i < SPARES; i++)
		file = READ_ONCE(spares[i]) ? xchg(&spares[i], NULL) : NULL;
	return file;
}

static void drop_spares(void)
{
	struct file *file;

	while ((file = take_spare()))
		fput(file);
}

int st_errands_get(void)
{
	int error = users ? 0 : fill_spares();

	lockdep_assert_held(&st_control_lock);
	if (error) {
		drop_spares();
		return error;
	}
	mutex_lock(&lock);
	users++;
	mutex_unlock(&lock);
	return 0;
}

void st_errands_put(void)
{
	lockdep_assert_held(&st_control_lock);
	mutex_lock(&lock);
	users--;
	mutex_unlock(&lock);
	if (users)
		return;
	cancel_work_sync(&refilling);
	drop_spares();
}

bool __st_send_on_errand(void (*run)(void *data), const void *data, size_t size,
			 unsigned long patience)
{
	/* A kprobe's trap can count as an NMI, where fput() would leave the rest to a worker. */
	struct file *file = in_interrupt() || (current->flags & PF_KTHREAD) ? NULL : take_spare();
	struct errand *errand;

	if (!file)
		return false;
	errand = file->private_data;
	errand->run = run;
	errand->has_stand_in = patience;
	memcpy(errand->data, data, size);
	if (patience)
		queue_delayed_work(st_unbound_wq, &errand->stand_in, patience);
	fput(file);
	return true;
}
