#include "net/page.h"

#include "core/base/file.h"

// clang-format off
#define PARTS(X) \
    X(api, js) X(base, css) X(chart, js) X(checks, js) \
    X(connect, js) X(dead_letters, js) X(docs, css) X(docs, js) \
    X(dom, js) X(filters, js) X(format, js) X(health, js) \
    X(icon, svg) X(icons, js) X(json_pieces, js) X(location, js) \
    X(long_text, js) X(main, js) X(marks, js) X(overview, css) \
    X(overview, js) X(review, css) X(review, js) X(run, css) \
    X(run, js) X(run_list, js) X(run_summary, js) X(shortcuts, js) \
    X(sign_in, js) X(top_bar, js) X(transcript, js) X(waterfall, js) \
    X(widgets, css) X(widgets, js) X(yaml, js)
// clang-format on

#define EMBED(name, extension) TW_EMBED(name##_##extension, "net/page/" #name "." #extension)
#define ROW(name, extension) {"/page/" #name "." #extension, extension##_type, name##_##extension},

PARTS(EMBED)
EMBED(index, html)
EMBED(docs, html)
TW_EMBED(openapi_yaml, "net/openapi.yaml")

static const char html_type[] = "text/html; charset=utf-8", css_type[] = "text/css; charset=utf-8",
                  js_type[] = "text/javascript; charset=utf-8", svg_type[] = "image/svg+xml";

static const struct {
    const char *path, *content_type;
    tw_str (*contents)(void);
} files[] = {{"/", html_type, index_html},
             {"/docs", html_type, docs_html},
             {"/openapi.yaml", "application/yaml", openapi_yaml},
             PARTS(ROW)};

bool tw_page_find(const char *path, const char **content_type, tw_str *contents)
{
    for (size_t i = 0; i < TW_COUNT(files); i++) {
        if (strcmp(files[i].path, path) != 0) continue;
        *content_type = files[i].content_type;
        *contents = files[i].contents();
        return true;
    }
    return false;
}
