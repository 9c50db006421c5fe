// SPDX-License-Identifier: GPL-2.0
/* One page with its data, and with the style and the scripts of client/output/page/. */
#include "output/page_data.h"

static const unsigned char style[] = {
#include "page.css.inc"
	0
};

static const unsigned char script[] = {
#include "page.js.inc"
	0
};

/* How a content security policy names one inline text. */
static char *hash_of(const unsigned char *text)
{
	g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_SHA256);
	guint8 digest[32];
	gsize size = sizeof(digest);

	g_checksum_update(checksum, text, -1);
	g_checksum_get_digest(checksum, digest, &size);
	return g_base64_encode(digest, size);
}

/* The policy has the browser refuse every request, and every script but this one. */
static void write_html(const struct document *document, FILE *out)
{
	g_autofree char *style_hash = hash_of(style), *script_hash = hash_of(script);

	fprintf(out,
		"<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
		"<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
		"<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; "
		"style-src 'sha256-%s'; script-src 'sha256-%s'\">\n"
		"<title>samptrace</title>\n<style>%s</style>\n</head>\n<body>\n"
		"<noscript>This report needs JavaScript, but no network.</noscript>\n"
		"<script id=\"data\" type=\"application/json\">",
		style_hash, script_hash, (const char *)style);
	page_data_write(document, out);
	fprintf(out, "</script>\n<script>%s</script>\n</body>\n</html>\n", (const char *)script);
}

const struct format html_format = { "html", false, write_html, FORM_PAGE };
