// SPDX-License-Identifier: GPL-2.0
#include "machine/diagnose.h"

#include <linux/capability.h>
#include <stdio.h>
#include <string.h>

#include "machine/module_file.h"
#include "samptrace_version.h"
#include "util/error.h"

#define LOCKDOWN "/sys/kernel/security/lockdown"
#define SECURE_BOOT "/sys/firmware/efi/efivars/SecureBoot-8be4df61-93ca-11d2-aa0d-00e098032b8c"
#define SEE_SIGNING "see SECURE BOOT in 'man samptrace-ctl', or docs/install.md"

/* What the module insists on when it is built. */
#define OLDEST_KERNEL "6.1"
#define NEWEST_KERNEL "7.3"

static const struct kernel_option {
	const char *name;
	const char *only_with;
} kernel_options[] = {
	{ "CONFIG_MODULES" },
	{ "CONFIG_SMP" },
	{ "CONFIG_UNWINDER_ORC", "CONFIG_X86_64" },
	{ "CONFIG_KPROBES" },
	{ "CONFIG_KRETPROBES", "CONFIG_KPROBES" },
	{ "CONFIG_KALLSYMS" },
	{ "CONFIG_FUNCTION_TRACER" },
	{ "CONFIG_DYNAMIC_FTRACE", "CONFIG_FUNCTION_TRACER" },
	{ "CONFIG_UPROBES" },
	{ "CONFIG_RELAY" },
	{ "CONFIG_DEBUG_FS" },
	{ "CONFIG_CGROUPS" },
	{ "CONFIG_NET" },
	{ "CONFIG_SLUB" },
};

static char *read_config(const struct machine *machine)
{
	char *text = machine_read(machine, "/proc/config.gz");

	if (!text)
		text = machine_read(machine, "/boot/config-%s", machine->release);
	return text ?: machine_read(machine, "/lib/modules/%s/build/.config", machine->release);
}

static bool is_set(char **config, const char *option)
{
	g_autofree char *line = g_strconcat(option, "=y", NULL);

	return g_strv_contains((const char *const *)config, line);
}

/* These two return false if no module can be built for this kernel. */
static bool check_options(const struct machine *machine, struct run *run)
{
	g_autoptr(GString) missing = g_string_new(NULL);
	g_autofree char *text = read_config(machine);
	g_auto(GStrv) config = NULL;

	if (!text) {
		run_warn(
			run,
			"the kernel's options are unchecked, as neither /boot/config-%s nor /proc/config.gz can be read; building the module checks them",
			machine->release);
		return true;
	}
	config = g_strsplit(text, "\n", -1);
	if (!is_set(config, "CONFIG_X86_64") && !is_set(config, "CONFIG_ARM64")) {
		run_warn(run, "this kernel is for neither x86-64 nor arm64; use one that is");
		return false;
	}
	for (size_t i = 0; i < G_N_ELEMENTS(kernel_options); i++) {
		const struct kernel_option *option = &kernel_options[i];

		if (!is_set(config, option->name) &&
		    (!option->only_with || is_set(config, option->only_with)))
			g_string_append_printf(missing, "%s%s", missing->len ? ", " : "",
					       option->name);
	}
	if (missing->len)
		run_warn(run, "this kernel lacks %s; boot one that has %s, as Debian's do",
			 missing->str, strchr(missing->str, ',') ? "them" : "it");
	return !missing->len;
}

static bool check_kernel(const struct machine *machine, struct run *run)
{
	unsigned int major, minor;
	char series[24];

	if (sscanf(machine->release, "%4u.%4u", &major, &minor) != 2)
		return check_options(machine, run);
	snprintf(series, sizeof(series), "%u.%u", major, minor);
	if (strverscmp(series, OLDEST_KERNEL) < 0)
		run_warn(run, "Linux %s is too old; boot one from %s to %s", machine->release,
			 OLDEST_KERNEL, NEWEST_KERNEL);
	else if (strverscmp(series, NEWEST_KERNEL) > 0)
		run_warn(run, "Linux %s is too new; boot one from %s to %s, or update samptrace",
			 machine->release, OLDEST_KERNEL, NEWEST_KERNEL);
	else
		return check_options(machine, run);
	return false;
}

static void check_headers(const struct machine *machine, struct run *run)
{
	if (!machine_has(machine, "/lib/modules/%s/build/include/generated/utsrelease.h",
			 machine->release))
		run_warn(
			run,
			"this kernel's headers are missing from /lib/modules/%s/build; install linux-headers-%s (kernel-devel on Fedora)",
			machine->release, machine->release);
}

static const char *how_to_build(const struct machine *machine, const struct module_file *file)
{
	if (file && file->place == MODULE_BUILT)
		return "run 'make' in samptrace's source";
	if (!machine_has(machine, "/usr/src/samptrace-" SAMPTRACE_VERSION "/dkms.conf"))
		return "install samptrace-dkms " SAMPTRACE_VERSION
		       ", or run 'make install' in samptrace's source";
	return file ? "run 'dkms install --force samptrace/" SAMPTRACE_VERSION "'" :
		      "run 'dkms install samptrace/" SAMPTRACE_VERSION "'";
}

static void explain_misfit(const struct machine *machine, const struct module_file *file,
			   struct run *run)
{
	g_autofree char *others = module_file_kernels(machine);
	const char *cure = how_to_build(machine, file);

	if (!file && others)
		run_warn(run, "the module is installed for Linux %s, but this is %s; %s", others,
			 machine->release, cure);
	else if (!file)
		run_warn(run, "the module is not installed; %s", cure);
	else if (!file->kernel || !file->version)
		run_warn(run, "%s is damaged or unreadable; %s", file->path, cure);
	else if (strcmp(file->kernel, machine->release))
		run_warn(run, "%s was built for Linux %s, but this is %s; %s", file->path,
			 file->kernel, machine->release, cure);
	else
		run_warn(run, "%s is version %s, but this client is " SAMPTRACE_VERSION "; %s",
			 file->path, file->version, cure);
}

/* In a user namespace of its own, a process has every capability and can use none of them. */
static bool is_privileged(const struct machine *machine)
{
	g_autofree char *status = machine_read(machine, "/proc/self/status");
	const char *line = status ? strstr(status, "\nCapEff:") : NULL;
	uint64_t needed = 1 << CAP_SYS_ADMIN | 1 << CAP_SYS_MODULE;

	return line && (g_ascii_strtoull(strchr(line, ':') + 1, NULL, 16) & needed) == needed &&
	       (!machine_has(machine, "/proc/self/uid_map") ||
		machine_says(machine, "/proc/self/uid_map", " 4294967295\n"));
}

/* Four bytes of attributes come before the value. */
static bool has_secure_boot(const struct machine *machine)
{
	g_autofree char *path = g_strconcat(machine->root, SECURE_BOOT, NULL);
	g_autofree char *variable = NULL;
	size_t length;

	return g_file_get_contents(path, &variable, &length, NULL) && length == 5 && variable[4];
}

/* What makes the kernel insist on signatures, or NULL. */
static const char *enforcer(const struct machine *machine)
{
	bool is_enforced = machine_says(machine, "/sys/module/module/parameters/sig_enforce", "Y");

	/* Secure Boot leaves some kernels open. One that does not say so is taken to be locked. */
	if (!is_enforced && machine_says(machine, LOCKDOWN, "[none]"))
		return NULL;
	if (has_secure_boot(machine))
		return "Secure Boot";
	if (is_enforced)
		return "module.sig_enforce";
	return machine_says(machine, LOCKDOWN, "[") ? "lockdown" : NULL;
}

/* /proc/keys shows the kernel's certificates to root alone, and by their names. */
static bool is_unknown_key(const struct machine *machine, const char *signer)
{
	g_autofree char *keys = machine_read(machine, "/proc/keys");

	return keys && strstr(keys, " asymmetri") && !strstr(keys, signer);
}

static void check_signature(const struct machine *machine, const struct module_file *file,
			    struct run *run)
{
	const char *reason = enforcer(machine);

	if (!reason)
		return;
	if (!file)
		run_warn(run, "%s admits only modules signed with an enrolled key; " SEE_SIGNING,
			 reason);
	else if (!file->signer)
		run_warn(run, "%s admits only signed modules, and %s is unsigned; " SEE_SIGNING,
			 reason, file->path);
	else if (is_unknown_key(machine, file->signer))
		run_warn(
			run,
			"%s admits only enrolled keys, and the module's, '%s', is not one; run 'mokutil --import' on its certificate (DKMS's is /var/lib/dkms/mok.pub), and reboot",
			reason, file->signer);
}

/* A loaded module has passed most of these, and tells of the rest itself when it refuses. */
static void check_loading(const struct machine *machine, const struct module_file *file,
			  struct run *run)
{
	bool fits = module_file_fits(file, machine);

	if (!fits && check_kernel(machine, run)) {
		check_headers(machine, run);
		explain_misfit(machine, file, run);
	}
	if (fits && file->place == MODULE_UNINDEXED)
		run_warn(run, "modprobe does not know of %s; run 'depmod'", file->path);
	check_signature(machine, fits ? file : NULL, run);
	if (machine_says(machine, LOCKDOWN, "[confidentiality]"))
		run_warn(run,
			 "lockdown=confidentiality forbids tracing; boot with lockdown=integrity");
	if (machine_says(machine, "/proc/sys/kernel/modules_disabled", "1"))
		run_warn(
			run,
			"kernel.modules_disabled is 1, which lasts until a reboot; reboot, and load the module before it is set");
	if (!is_privileged(machine))
		run_warn(
			run,
			"loading and using the module need CAP_SYS_MODULE and CAP_SYS_ADMIN; run as root, outside any container");
}

static void check_tracing(const struct machine *machine, struct run *run)
{
	if (machine_says(machine, "/proc/sys/kernel/ftrace_enabled", "0"))
		run_warn(
			run,
			"ftrace is switched off, so functions cannot be hooked; run 'sysctl kernel.ftrace_enabled=1'");
	if (!machine_says(machine, "/proc/filesystems", "\tdebugfs\n") ||
	    machine_says(machine, "/proc/cmdline", "debugfs=no-mount"))
		run_warn(
			run,
			"debugfs is off, and a watch needs it; boot a kernel that has CONFIG_DEBUG_FS, with debugfs=on");
	else if (!machine_says(machine, "/proc/self/mounts", " debugfs "))
		run_warn(
			run,
			"debugfs is not mounted, and a watch needs it; run 'mount -t debugfs none /sys/kernel/debug'");
	if (!machine_has(machine, "/sys/kernel/btf/vmlinux"))
		run_warn(
			run,
			"this kernel has no BTF, so locks inside structures have no names; boot one that has CONFIG_DEBUG_INFO_BTF");
}

static void say_how_to_load(const struct machine *machine, const struct module_file *file,
			    GError **error)
{
	g_autofree char *command = NULL;

	if (!module_file_fits(file, machine))
		command = g_strdup(
			"once it is built, load it with 'modprobe samptrace' or 'insmod samptrace.ko'");
	else if (file->place == MODULE_BUILT)
		command = g_strdup_printf("load it with 'insmod %s'", file->path);
	else
		command = g_strdup("load it with 'modprobe samptrace'");
	g_clear_error(error);
	fail(error, "the samptrace module is not loaded; %s", command);
}

void diagnose_machine(const char *root, struct run *run, GError **error)
{
	struct machine machine = { root };
	g_autofree char *release = machine_read(&machine, "/proc/sys/kernel/osrelease");

	if (!release || !machine_has(&machine, "/sys/kernel")) {
		run_warn(run, "this machine cannot be checked without /proc and /sys; mount them");
		return;
	}
	machine.release = g_strchomp(release);
	if (*error && !machine_has(&machine, "/sys/module/samptrace")) {
		g_autoptr(module_file_t) file = module_file_find(&machine);

		check_loading(&machine, file, run);
		say_how_to_load(&machine, file, error);
	}
	check_tracing(&machine, run);
}
