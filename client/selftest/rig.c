// SPDX-License-Identifier: GPL-2.0
#include "selftest/rig.h"

#include <unistd.h>

#include "model/run.h"
#include "targets/allocators.h"

#define BUFFER_SIZE (2 << 20)
/* Between steps. Reading takes locks too, and at 1 in 1 can make more records than it reads. */
#define RESTING_RATE SAMPTRACE_DEFAULT_RATE

static const struct samptrace_target tracepoint = {
	.probe = SAMPTRACE_PROBE_TRACEPOINT,
	.name = RIG_TRACEPOINT,
	.count = 1,
	.arguments = { { "id", .index = 1, .size = 8, .bits = 64 } },
};

bool rig_open(struct rig *rig, uint64_t probes, GError **error)
{
	g_autoptr(GArray) tids = g_array_new(FALSE, FALSE, sizeof(uint32_t));
	g_autoptr(GPtrArray) functions = g_ptr_array_new();
	g_autoptr(GArray) targets = g_array_new(FALSE, FALSE, sizeof(struct samptrace_target));
	struct watch_request request = {
		probes,	      RESTING_RATE,	      .buffer_size = BUFFER_SIZE,
		.tids = tids, .functions = functions, .targets = targets
	};
	struct allocators allocators = { 0 };
	uint32_t tid = gettid();
	bool ok;

	*rig = (struct rig){ .module = module_open(error), .records = g_byte_array_new() };
	g_array_append_val(tids, tid);
	if (probes & BIT(SAMPTRACE_PROBE_FUNC))
		g_ptr_array_add(functions, RIG_FUNCTION);
	if (probes & BIT(SAMPTRACE_PROBE_TRACEPOINT))
		g_array_append_vals(targets, &tracepoint, 1);
	if (probes & BIT(SAMPTRACE_PROBE_MALLOC)) {
		allocators_init(&allocators, NULL);
		allocators_add_process(&allocators, getpid(), 0);
		request.allocators = allocators.functions;
	}
	ok = rig->module && relay_locate(&rig->relay, rig->module, error) &&
	     module_watch(rig->module, &request, error) &&
	     module_status(rig->module, &rig->status, error);
	allocators_clear(&allocators);
	return ok;
}

void rig_close(struct rig *rig)
{
	relay_close(&rig->relay);
	module_close(rig->module);
	g_byte_array_unref(rig->records);
}

/* One round is enough, since a read takes more than a buffer holds. */
static bool read_records(struct rig *rig, GError **error)
{
	struct batch *batch = batch_new();
	bool ok = relay_read(&rig->relay, batch, error);

	g_byte_array_set_size(rig->records, 0);
	for (size_t i = 0; i < batch->chunks->len; i++) {
		const GByteArray *chunk = batch->chunks->pdata[i];

		g_byte_array_append(rig->records, chunk->data, chunk->len);
	}
	batch_free(batch);
	return ok;
}

static bool read_status(struct rig *rig, GError **error)
{
	uint64_t before = rig->status.watch.dropped + rig->status.watch.missed;

	if (!module_status(rig->module, &rig->status, error))
		return false;
	rig->lost = rig->status.watch.dropped + rig->status.watch.missed - before;
	return !rig->status.watch.end ||
	       fail(error, "the test was ended by 'samptrace-ctl stop'; run it again");
}

/* Setting the rate also takes back what the overhead guard has done to it. */
bool rig_begin(struct rig *rig, uint32_t rate, GError **error)
{
	return read_records(rig, error) && read_status(rig, error) &&
	       module_watch_set_rate(rig->module, rate, error);
}

bool rig_end(struct rig *rig, GError **error)
{
	return read_status(rig, error) && module_watch_set_rate(rig->module, RESTING_RATE, error) &&
	       read_records(rig, error);
}

const void *rig_next(const struct rig *rig, enum samptrace_record_type type, size_t *offset)
{
	const struct samptrace_header *record;

	while ((record = next_record(rig->records, offset)) && record->type != type)
		;
	return record;
}
