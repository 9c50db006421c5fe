// SPDX-License-Identifier: GPL-2.0
#include <linux/delay.h>
#include <linux/jiffies.h>
#include <linux/smp.h>

#include "base/ask.h"
#include "base/context.h"

#define PATIENCE (HZ / 5)
#define QUICK_TRIES 50

struct request {
	call_single_data_t call;
	void (*function)(void *data);
	void *data;
	int is_open; /* whichever of the CPU and its asker clears this has the say */
	bool is_pending; /* until the interrupt has ended */
};

static DEFINE_PER_CPU(struct request, requests);

static void on_request(void *data)
{
	struct request *request = data;

	if (xchg(&request->is_open, 0)) /* pairs with the one in st_ask_cpu() */
		request->function(request->data);
	smp_store_release(&request->is_pending, false); /* pairs with is_pending() */
}

static bool is_pending(unsigned int cpu)
{
	return smp_load_acquire(&per_cpu(requests, cpu).is_pending); /* pairs with on_request() */
}

bool st_ask_cpu(unsigned int cpu, void (*function)(void *data), void *data)
{
	struct request *request = per_cpu_ptr(&requests, cpu);
	unsigned long deadline = jiffies + PATIENCE;

	if (is_pending(cpu))
		return false;
	request->call.func = on_request;
	request->call.info = request;
	request->function = function;
	request->data = data;
	request->is_open = request->is_pending = true;
	if (smp_call_function_single_async(cpu, &request->call)) {
		request->is_pending = false;
		return false;
	}
	for (unsigned int tries = 0; is_pending(cpu); tries++) {
		if (time_after(jiffies, deadline) && xchg(&request->is_open, 0))
			return false;
		if (tries < QUICK_TRIES)
			udelay(1);
		else
			usleep_range(100, 1000);
	}
	return true;
}

void st_ask_exit(void)
{
	unsigned int cpu;

	for_each_possible_cpu(cpu) {
		while (is_pending(cpu))
			msleep(20);
	}
	st_wait_for_handlers();
}
