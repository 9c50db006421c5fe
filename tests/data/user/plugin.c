// SPDX-License-Identifier: GPL-2.0
void plugin_entry(void (*callback)(void));

void plugin_entry(void (*callback)(void))
{
	callback();
	__asm__ volatile("nop");
}
