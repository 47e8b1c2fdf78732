package podrun

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	typed "k8s.io/client-go/kubernetes/typed/core/v1"
)

func (p *pod) api() typed.CoreV1Interface { return p.node.kubelet.Get().API.CoreV1() }

func (p *pod) secret(ctx context.Context, name string, optional *bool) (map[string][]byte, error) {
	secret, err := p.api().Secrets(p.object.Namespace).Get(ctx, name, metav1.GetOptions{})
	if err != nil {
		return nil, unlessOptional(err, optional)
	}
	return secret.Data, nil
}

func (p *pod) configMap(ctx context.Context, name string, optional *bool) (map[string][]byte, error) {
	configMap, err := p.api().ConfigMaps(p.object.Namespace).Get(ctx, name, metav1.GetOptions{})
	if err != nil {
		return nil, unlessOptional(err, optional)
	}
	data := map[string][]byte{}
	maps.Copy(data, configMap.BinaryData)
	for key, value := range configMap.Data {
		data[key] = []byte(value)
	}
	return data, nil
}

func unlessOptional(err error, optional *bool) error {
	if apierrors.IsNotFound(err) && isTrue(optional) {
		return nil
	}
	return err
}

func isTrue(flag *bool) bool { return flag != nil && *flag }

func unsupported(what string) error { return fmt.Errorf("the sandbox does not support %s", what) }

// field reads the downward API.
func (p *pod) field(path string) (string, error) {
	object := p.object
	switch name, key, keyed := strings.Cut(strings.TrimSuffix(path, "']"), "['"); {
	case keyed && name == "metadata.labels":
		return object.Labels[key], nil
	case keyed && name == "metadata.annotations":
		return object.Annotations[key], nil
	}
	address, host := p.state.Get().address.String(), p.node.kubelet.Get().Address.String()
	value, ok := map[string]string{
		"metadata.name": object.Name, "metadata.namespace": object.Namespace, "metadata.uid": string(object.UID),
		"spec.nodeName": object.Spec.NodeName, "spec.serviceAccountName": object.Spec.ServiceAccountName,
		"status.podIP": address, "status.podIPs": address, "status.hostIP": host, "status.hostIPs": host,
	}[path]
	if !ok {
		return "", unsupported("the field " + path)
	}
	return value, nil
}

// resource returns a request or a limit in units of the divisor, rounded up.
func (p *pod) resource(ownContainer string, ref *corev1.ResourceFieldSelector) (string, error) {
	container := cmp.Or(ref.ContainerName, ownContainer)
	i := slices.IndexFunc(p.object.Spec.Containers, func(c corev1.Container) bool { return c.Name == container })
	if i < 0 {
		return "", fmt.Errorf("container %s not found", container)
	}
	kind, text, _ := strings.Cut(ref.Resource, ".")
	name, resources := corev1.ResourceName(text), p.object.Spec.Containers[i].Resources
	amount := resources.Requests[name]
	if kind == "limits" {
		if amount = resources.Limits[name]; amount.IsZero() {
			amount = p.node.kubelet.Get().Allocatable[name]
		}
	}
	value, divisor := amount.Value(), cmp.Or(ref.Divisor.Value(), 1)
	if name == corev1.ResourceCPU {
		value, divisor = amount.MilliValue(), cmp.Or(ref.Divisor.MilliValue(), 1000)
	}
	return strconv.FormatInt((value+divisor-1)/divisor, 10), nil
}
