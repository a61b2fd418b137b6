/* Linked into the self-contained file only. Fits it to whichever distribution it is copied to. */
#include <nss.h>
#include <stdlib.h>
#include <unistd.h>

/* The host's nsswitch.conf may name modules, and those are built for the host's own C library. */
static void use_built_in_name_services(void)
{
    __nss_configure_lookup("hosts", "files dns");
    __nss_configure_lookup("passwd", "files");
}

static void find_trusted_certificates(void)
{
    static const char *const bundles[] = {
        "/etc/ssl/certs/ca-certificates.crt",                /* Debian, Ubuntu, Arch, Alpine */
        "/etc/pki/tls/certs/ca-bundle.crt",                  /* Red Hat, Amazon Linux */
        "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem", /* Fedora */
        "/etc/ssl/ca-bundle.pem",                            /* SUSE */
        "/etc/ssl/cert.pem",                                 /* OpenWrt */
    };
    const char *chosen = getenv("SSL_CERT_FILE");
    if (chosen && chosen[0]) return;
    for (size_t i = 0; i < sizeof bundles / sizeof *bundles; i++) {
        if (access(bundles[i], R_OK) != 0) continue;
        setenv("SSL_CERT_FILE", bundles[i], 1);
        return;
    }
}

__attribute__((constructor)) static void fit_host(void)
{
    use_built_in_name_services();
    find_trusted_certificates();
}
