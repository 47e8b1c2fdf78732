package httpapi

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"lemnos.dev/lemnos/internal/sandbox/modelkube/store"
)

// serveLog passes a request for a pod's log on to its kubelet.
func (c *call) serveLog() error {
	if c.r.Method != http.MethodGet {
		return apierrors.NewMethodNotSupported(c.Kind.GroupResource(), c.r.Method)
	}
	pod, err := fetch[*corev1.Pod](c.objects, c.Namespace, c.Name)
	if err != nil {
		return err
	}
	container, err := chooseContainer(pod, c.r.URL.Query().Get("container"))
	if err != nil {
		return err
	}
	if pod.Spec.NodeName == "" {
		c.w.WriteHeader(http.StatusNoContent)
		return nil
	}
	node, err := fetch[*corev1.Node](c.objects, "", pod.Spec.NodeName)
	if err != nil {
		return err
	}
	i := slices.IndexFunc(node.Status.Addresses, func(a corev1.NodeAddress) bool { return a.Type == corev1.NodeInternalIP })
	if i < 0 {
		return store.Failure("no preferred addresses found; known addresses: []")
	}
	return c.relay(url.URL{
		Scheme: "https", Host: net.JoinHostPort(node.Status.Addresses[i].Address, strconv.Itoa(int(node.Status.DaemonEndpoints.KubeletEndpoint.Port))),
		Path: path.Join("/containerLogs", pod.Namespace, pod.Name, container), RawQuery: c.r.URL.RawQuery,
	})
}

func (c *call) relay(to url.URL) error {
	request, err := http.NewRequestWithContext(c.r.Context(), http.MethodGet, to.String(), nil)
	if err != nil {
		return err
	}
	reply, err := (&http.Client{Transport: c.kubelets}).Do(request)
	if err != nil {
		return store.Failure(err.Error())
	}
	defer func() { _ = reply.Body.Close() }()
	text, err := io.ReadAll(reply.Body)
	if err != nil {
		return store.Failure(err.Error())
	}
	// The kubelet's status becomes the API server's own, even a 401.
	if reply.StatusCode != http.StatusOK {
		return apierrors.NewGenericServerResponse(reply.StatusCode, "", schema.GroupResource{Resource: "pods/log"}, c.Name, string(text), 0, false)
	}
	c.w.Header().Set("Content-Type", "text/plain")
	_, _ = c.w.Write(text) // the client has gone
	return nil
}

func chooseContainer(pod *corev1.Pod, name string) (string, error) {
	switch {
	case name == "" && len(pod.Spec.Containers) == 1:
		return pod.Spec.Containers[0].Name, nil
	case name == "":
		return "", apierrors.NewBadRequest("a container name must be specified for pod " + pod.Name)
	case !slices.ContainsFunc(slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers), func(c corev1.Container) bool { return c.Name == name }):
		return "", apierrors.NewBadRequest(fmt.Sprintf("container %s is not valid for pod %s", name, pod.Name))
	}
	return name, nil
}

func fetch[T store.Object](objects *store.Store, namespace, name string) (T, error) {
	object, err := objects.Get(store.KindOf[T](), namespace, name)
	typed, _ := object.(T) // a table holds one type
	return typed, err
}
