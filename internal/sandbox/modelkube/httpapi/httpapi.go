// Package httpapi serves a modelled cluster's store as the Kubernetes API, in JSON
// or protobuf.
//
// A caller is known by the client certificate that TLS has verified. There is no
// RBAC: the group system:masters may do anything, and others may only discover.
package httpapi

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/version"

	"lemnos.dev/lemnos/internal/sandbox/modelkube/store"
	"lemnos.dev/lemnos/internal/sandbox/pace"
)

// Handler is one API server.
type Handler struct {
	Version *version.Version
	// RuntimeConfig is the flag of that name, which switches prerelease APIs on.
	RuntimeConfig string
	// Store returns the cluster's objects, or nil while etcd has no quorum. The
	// channel is closed when the answer may differ.
	Store func() (*store.Store, <-chan struct{})
	// Keys encrypt Secrets.
	Keys store.Keyring
	// ServiceAccountKey is the private key that would sign tokens, in PEM.
	ServiceAccountKey []byte
	// Kubelets carries requests to kubelets.
	Kubelets http.RoundTripper
	// Unsynced keeps the server from being ready, since it could not read every Secret when it started.
	Unsynced bool

	mu         sync.Mutex
	deprecated map[string]bool // lines of the metric
}

var errNoRoute = apierrors.NewGenericServerResponse(http.StatusNotFound, "", schema.GroupResource{}, "", "", 0, false)

func (h *Handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if err := h.route(w, r); err != nil {
		writeError(w, r, err)
	}
}

func (h *Handler) route(w http.ResponseWriter, r *http.Request) error {
	if r.TLS == nil || len(r.TLS.VerifiedChains) == 0 {
		return apierrors.NewUnauthorized("Unauthorized")
	}
	user := r.TLS.PeerCertificates[0].Subject
	forbidden := func() error {
		if slices.Contains(user.Organization, "system:masters") {
			return nil
		}
		return apierrors.NewForbidden(schema.GroupResource{}, "", fmt.Errorf("User %q cannot %s path %q", user.CommonName, strings.ToLower(r.Method), r.URL.Path))
	}

	path := strings.Split(strings.Trim(r.URL.Path, "/"), "/")
	switch path[0] {
	case "readyz", "livez", "healthz":
		h.health(w, path[0])
		return nil
	case "version":
		w.Header().Set("Content-Type", runtime.ContentTypeJSON)
		encoder := json.NewEncoder(w)
		encoder.SetIndent("", "  ")
		return encoder.Encode(h.versionInfo())
	case "metrics":
		if err := forbidden(); err != nil {
			return err
		}
		h.metrics(w)
		return nil
	case "openid":
		if err := forbidden(); err != nil {
			return err
		}
		return h.keySet(w, path[1:])
	case "api":
		path = slices.Insert(path, 1, "")
	case "apis", "openapi":
	default:
		return errNoRoute
	}

	objects, err := h.awaitQuorum(r.Context())
	if err != nil {
		return err
	}
	if path[0] == "openapi" {
		return h.openAPI(w, objects, strings.Join(path[1:], "/"))
	}
	if len(path) <= 3 {
		return h.discover(w, objects, path[1:])
	}
	if err := forbidden(); err != nil {
		return err
	}
	call, err := h.parse(w, r, objects, path[1:])
	if err != nil {
		return err
	}
	call.User = user.CommonName
	if call.log {
		return call.serveLog()
	}
	return call.serve()
}

// awaitQuorum hangs for as long as a real API server waits for etcd.
func (h *Handler) awaitQuorum(ctx context.Context) (*store.Store, error) {
	objects, changed := h.Store()
	if objects != nil {
		return objects, nil
	}
	ctx, cancel := context.WithTimeout(ctx, pace.APIServerTimeout)
	defer cancel()
	for ; objects == nil; objects, changed = h.Store() {
		select {
		case <-changed:
		case <-ctx.Done():
			return nil, apierrors.NewTimeoutError("request did not complete within the allotted timeout", 0)
		}
	}
	return objects, nil
}

func (h *Handler) health(w http.ResponseWriter, check string) {
	if objects, _ := h.Store(); objects == nil {
		http.Error(w, "[-]etcd failed: reason withheld\n"+check+" check failed", http.StatusInternalServerError)
		return
	}
	if h.Unsynced && check == "readyz" {
		http.Error(w, "[-]informer-sync failed: reason withheld\nreadyz check failed", http.StatusInternalServerError)
		return
	}
	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	fmt.Fprint(w, "ok")
}
