/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SAMPTRACE_VERSION_H
#define SAMPTRACE_VERSION_H

#ifndef SAMPTRACE_VERSION
#define SAMPTRACE_VERSION "0.1.0"
#endif

#endif
