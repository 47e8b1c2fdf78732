package realkube

import (
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/client-go/kubernetes/fake"

	"lemnos.dev/lemnos/internal/sandbox/lan"
	"lemnos.dev/lemnos/internal/sandbox/lan/lantest"
)

// The wire is in memory, so that no packet leaves even if the guard is broken.
func TestWhereAConnectionToAServiceGoes(t *testing.T) {
	const nowhere, thePod = "[]", "[127.1.0.9:8443]"
	unready := func(p *corev1.Pod) { p.Status.Conditions = nil }
	for name, c := range map[string]struct {
		address string
		service func(*corev1.ServiceSpec)
		pod     func(*corev1.Pod)
		want    string
	}{
		"a named port":          {want: thePod},
		"a numbered port":       {service: func(s *corev1.ServiceSpec) { s.Ports[0].TargetPort = intstr.FromInt32(9) }, want: "[127.1.0.9:9]"},
		"a loopback address":    {address: "127.1.0.3:10250", want: "[127.1.0.3:10250]"},
		"another port":          {address: "10.96.0.9:80", want: nowhere},
		"another address":       {address: "10.96.0.8:443", want: nowhere},
		"no selector":           {service: func(s *corev1.ServiceSpec) { s.Selector = nil }, want: nowhere},
		"a pod off loopback":    {pod: func(p *corev1.Pod) { p.Status.PodIP = "10.244.0.2" }, want: nowhere},
		"other labels":          {pod: func(p *corev1.Pod) { p.Labels = nil }, want: nowhere},
		"another namespace":     {pod: func(p *corev1.Pod) { p.Namespace = "other" }, want: nowhere},
		"no port of that name":  {pod: func(p *corev1.Pod) { p.Spec.Containers = nil }, want: nowhere},
		"not ready":             {pod: unready, want: nowhere},
		"not ready, published":  {pod: unready, service: func(s *corev1.ServiceSpec) { s.PublishNotReadyAddresses = true }, want: thePod},
		"deleted, and the last": {pod: func(p *corev1.Pod) { p.DeletionTimestamp = new(metav1.Now()) }, want: thePod},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			service, pod := serviceWithPod()
			if c.service != nil {
				c.service(&service.Spec)
			}
			if c.pod != nil {
				c.pod(pod)
			}
			if c.address == "" {
				c.address = "10.96.0.9:443"
			}
			wire := &lantest.Wire{}
			dial := throughServices(fake.NewSimpleClientset(service, pod).CoreV1(), lan.New(wire).Dial)
			_, err := dial(t.Context(), c.address)
			if got := fmt.Sprint(wire.Dialed()); got != c.want {
				t.Errorf("the wire was asked for %s, want %s: %v", got, c.want, err)
			}
		})
	}
}

func serviceWithPod() (*corev1.Service, *corev1.Pod) {
	meta := metav1.ObjectMeta{Namespace: "default", Name: "hook", Labels: map[string]string{"app": "hook"}}
	service := &corev1.Service{ObjectMeta: meta, Spec: corev1.ServiceSpec{
		ClusterIPs: []string{"10.96.0.9"}, Selector: meta.Labels,
		Ports: []corev1.ServicePort{{Port: 443, Protocol: corev1.ProtocolTCP, TargetPort: intstr.FromString("https")}},
	}}
	pod := &corev1.Pod{ObjectMeta: meta}
	pod.Spec.Containers = []corev1.Container{{Ports: []corev1.ContainerPort{{Name: "https", ContainerPort: 8443, Protocol: corev1.ProtocolTCP}}}}
	pod.Status.PodIP, pod.Status.Conditions = "127.1.0.9", []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}}
	return service, pod
}
