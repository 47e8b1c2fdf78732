package kubelet

import (
	"cmp"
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

// serve answers the API server's requests for logs, until ctx ends.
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
	https.Serve(ctx, listener, guarded, pki.Pool(k.TrustedCAs), k.servingCertificate())
}

// remember copies pods, since a sync goes on to write to them.
func (k *kubelet) remember(pods []corev1.Pod) {
	known := make([]corev1.Pod, len(pods))
	for i := range pods {
		pods[i].DeepCopyInto(&known[i])
	}
	k.known.Store(&known)
}

// serveLog gives every simulated container a log of one line.
func (k *kubelet) serveLog(w http.ResponseWriter, r *http.Request) {
	known := *cmp.Or(k.known.Load(), new([]corev1.Pod))
	i := slices.IndexFunc(known, func(p corev1.Pod) bool {
		return p.Namespace == r.PathValue("namespace") && p.Name == r.PathValue("pod")
	})
	if i < 0 {
		http.Error(w, fmt.Sprintf("pod %q does not exist", r.PathValue("pod")), http.StatusNotFound)
		return
	}
	if k.real != nil && k.real.ServeLog(w, r, &known[i], r.PathValue("container")) {
		return
	}
	line := r.PathValue("container") + " is simulated\n"
	if limit, err := strconv.Atoi(r.URL.Query().Get("limitBytes")); err == nil && limit > 0 {
		line = line[:min(limit, len(line))]
	}
	w.Header().Set("Content-Type", "text/plain")
	fmt.Fprint(w, line)
}
