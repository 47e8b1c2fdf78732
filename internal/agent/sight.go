package agent

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	informers "k8s.io/client-go/informers/core/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/cache"

	"lemnos.dev/lemnos/internal/agent/protocol"
	"lemnos.dev/lemnos/internal/pack"
)

// sight is the watches that an agent always has. Its Secrets are watched and not
// mounted, since a kubelet would take a minute to bring a new key.
type sight struct{ secret, access, records, nodes cache.SharedIndexInformer }

func newSight(core kubernetes.Interface, changed func()) *sight {
	secret := func(name string) cache.SharedIndexInformer {
		return informers.NewFilteredSecretInformer(core, protocol.Namespace, 0, nil, func(o *metav1.ListOptions) { o.FieldSelector = "metadata.name=" + name })
	}
	s := &sight{
		secret: secret(protocol.Name), access: secret(protocol.AccessName),
		records: informers.NewFilteredConfigMapInformer(core, pack.RecordNamespace, 0, nil, func(o *metav1.ListOptions) { o.LabelSelector = pack.RecordLabel }),
		nodes:   informers.NewNodeInformer(core, 0, nil),
	}
	handler := cache.ResourceEventHandlerFuncs{AddFunc: func(any) { changed() }, DeleteFunc: func(any) { changed() }, UpdateFunc: func(before, after any) {
		if _, isNode := after.(*corev1.Node); !isNode || versionsOf(before) != versionsOf(after) {
			changed()
		}
	}}
	// These fail only on an informer that has started.
	_ = s.nodes.SetTransform(onlyVersions)
	for _, informer := range s.all() {
		_, _ = informer.AddEventHandler(handler)
	}
	return s
}

func (s *sight) all() []cache.SharedIndexInformer {
	return []cache.SharedIndexInformer{s.secret, s.access, s.records, s.nodes}
}

// start returns true once all have been listed, or false when ctx ends.
func (s *sight) start(ctx context.Context) bool {
	var synced []cache.InformerSynced
	for _, informer := range s.all() {
		go informer.RunWithContext(ctx)
		synced = append(synced, informer.HasSynced)
	}
	return cache.WaitForCacheSync(ctx.Done(), synced...)
}

func listOf[T any](informer cache.SharedIndexInformer) (all []T) {
	for _, object := range informer.GetStore().List() {
		if typed, ok := object.(T); ok {
			all = append(all, typed)
		}
	}
	return all
}

func (s *sight) enrolment() (protocol.Enrolment, error) {
	found := listOf[*corev1.Secret](s.secret)
	if len(found) == 0 {
		return protocol.Enrolment{}, fmt.Errorf("the Secret %s/%s is missing, until the manager writes it again", protocol.Namespace, protocol.Name)
	}
	e, err := protocol.ParseEnrolment(found[0].Data)
	if err != nil {
		return e, fmt.Errorf("the Secret %s/%s cannot be used: %w", protocol.Namespace, protocol.Name, err)
	}
	return e, nil
}

func (s *sight) storedRecords() []*corev1.ConfigMap {
	return slices.SortedFunc(slices.Values(listOf[*corev1.ConfigMap](s.records)), func(a, b *corev1.ConfigMap) int { return strings.Compare(a.Name, b.Name) })
}

func (s *sight) nodeVersions() (lines []string) {
	counts := map[string]int{}
	for _, node := range s.nodes.GetStore().List() {
		counts[versionsOf(node)]++
	}
	for _, versions := range slices.Sorted(maps.Keys(counts)) {
		lines = append(lines, protocol.OneLine(fmt.Sprintf("%d with %s", counts[versions], versions), protocol.MaxName))
	}
	return lines[:min(len(lines), protocol.MaxList)]
}

func versionsOf(object any) string {
	if node, ok := object.(*corev1.Node); ok {
		return fmt.Sprintf("kubelet %s on %s", node.Status.NodeInfo.KubeletVersion, node.Status.NodeInfo.OSImage)
	}
	return ""
}

func onlyVersions(object any) (any, error) {
	if node, ok := object.(*corev1.Node); ok {
		return &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: node.Name, ResourceVersion: node.ResourceVersion}, Status: corev1.NodeStatus{NodeInfo: node.Status.NodeInfo}}, nil
	}
	return object, nil
}
