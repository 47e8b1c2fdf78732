package kubelet

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strconv"

	"github.com/siderolabs/talos/pkg/machinery/constants"
	corev1 "k8s.io/api/core/v1"

	"lemnos.dev/lemnos/internal/sandbox/https"
	"lemnos.dev/lemnos/internal/sandbox/pki"
)

// serve answers the API server's requests for logs, until ctx ends. As on Talos,
// the kubelet signs its own serving certificate.
func (k *kubelet) serve(ctx context.Context) {
	listener, err := k.host.Listen(constants.KubeletPort)
	if err != nil {
		k.log.Error("the kubelet's port is not usable", "error", err)
		return
	}
	routes := http.NewServeMux()
	routes.HandleFunc("GET /containerLogs/{namespace}/{pod}/{container}", k.serveLog)
	guarded := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if len(r.TLS.VerifiedChains) == 0 || k.host.Refuses() {
			http.Error(w, "Unauthorized", http.StatusUnauthorized)
			return
		}
		routes.ServeHTTP(w, r)
	})
	https.Serve(ctx, listener, guarded, pki.Pool(k.TrustedCAs), func() (*pki.Pair, error) {
		ca, err := pki.NewAnonymousCA()
		if err != nil {
			return nil, err
		}
		return pki.Issue(ca, pki.Request{CommonName: k.Name, Names: []string{k.Name}, Server: true, Lifetime: pki.Year})
	})
}

func (k *kubelet) remember(pods []corev1.Pod) {
	names := make([]string, len(pods))
	for i := range pods {
		names[i] = pods[i].Namespace + "/" + pods[i].Name
	}
	k.known.Store(&names)
}

// serveLog gives every container a log of one line.
func (k *kubelet) serveLog(w http.ResponseWriter, r *http.Request) {
	pod := r.PathValue("pod")
	if known := k.known.Load(); known == nil || !slices.Contains(*known, r.PathValue("namespace")+"/"+pod) {
		http.Error(w, fmt.Sprintf("pod %q does not exist", pod), http.StatusNotFound)
		return
	}
	line := r.PathValue("container") + " is simulated\n"
	if limit, err := strconv.Atoi(r.URL.Query().Get("limitBytes")); err == nil && limit > 0 {
		line = line[:min(limit, len(line))]
	}
	w.Header().Set("Content-Type", "text/plain")
	fmt.Fprint(w, line)
}
