package vitistack

import (
	"cmp"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v4"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/diag"
	"lemnos.dev/lemnos/internal/version"
)

// lastApplied is where kubectl keeps a copy of the whole object, keys included.
const lastApplied = "kubectl.kubernetes.io/last-applied-configuration"

func (m *importer) metadata(root field) {
	tc, meta := m.draft.Cluster, m.section(root, "metadata")
	tc.Name = m.text(m.first("metadata.name", meta.take("name")))
	tc.Namespace = m.text(meta.take("namespace"))
	tc.Labels, tc.Annotations = m.dictionary(meta.take("labels")), m.dictionary(meta.take("annotations"))

	var stored []string
	if _, ok := tc.Annotations[lastApplied]; ok {
		stored = append(stored, "the annotation "+lastApplied)
		if delete(tc.Annotations, lastApplied); len(tc.Annotations) == 0 {
			tc.Annotations = nil
		}
	}
	for _, path := range []string{
		"metadata.creationTimestamp", "metadata.finalizers", "metadata.generation", "metadata.managedFields",
		"metadata.ownerReferences", "metadata.resourceVersion", "metadata.selfLink", "metadata.uid", "status",
	} {
		if !root.take(path).empty() {
			stored = append(stored, path)
		}
	}
	if stored != nil {
		m.report(field{}, diag.Warnf("", "not carried over, since they belong to the stored object: %s", strings.Join(stored, ", ")))
	}
}

func (m *importer) versions(spec field) {
	s := &m.draft.Cluster.Spec
	s.TalosVersion = tidy(m.text(m.first("spec.talosVersion", spec.take("talosVersion"))))
	s.KubernetesVersion = tidy(m.text(m.first("spec.kubernetesVersion", spec.take("kubernetesVersion"))))

	// A version that Lemnos cannot use is reported later, and only once.
	s.ConfigContract = version.NewestContract().MinorString()
	talos, _ := version.Parse(s.TalosVersion)
	if release, known := version.TalosRelease(talos); known {
		m.contract = slices.MinFunc([]version.Version{release.Talos, version.NewestContract()}, version.Version.Compare)
		s.ConfigContract = m.contract.MinorString()
	}
}

func tidy(text string) string {
	if v, err := version.Parse(text); err == nil {
		return v.String()
	}
	return text
}

func (m *importer) network(spec field, t talosConfig) {
	tc, s := m.draft.Cluster, &m.draft.Cluster.Spec
	name := m.text(m.first("spec.clusterName", spec.take("clusterName"), t.cluster.take("name"), t.cluster.take("clusterName")))
	if tc.Name = cmp.Or(tc.Name, name); name != tc.Name {
		s.ClusterName = name
	}
	s.ClusterEndpoint = m.text(m.first("spec.clusterEndpoint", spec.take("clusterEndpoint"), t.cluster.take("controlPlane.endpoint")))
	s.PodSubnets = m.list(m.first("spec.podSubnets", spec.take("podSubnets"), t.cluster.take("network.podSubnets")))
	s.ServiceSubnets = m.list(m.first("spec.serviceSubnets", spec.take("serviceSubnets"), t.cluster.take("network.serviceSubnets")))
	s.DNSDomain = m.text(m.first("spec.dnsDomain", t.cluster.take("network.dnsDomain"), t.machine.take("network.dnsDomain")))
	s.CertSANs = m.list(m.first("spec.certSANs", t.machine.take("certSANs")))
	s.APIServerCertSANs = m.list(m.first("spec.apiServerCertSANs", t.cluster.take("apiServer.certSANs"), t.cluster.take("certSANs")))
	// The endpoint's host is among them anyway.
	if endpoint, err := url.Parse(s.ClusterEndpoint); err == nil && endpoint.Host != "" {
		s.APIServerCertSANs = slices.DeleteFunc(s.APIServerCertSANs, func(name string) bool { return name == endpoint.Hostname() })
	}

	// A custom CNI, with its URLs, stays a patch.
	if name := t.cluster.child("network.cni.name"); name.is(yaml.ScalarNode) && name.node.Value != "custom" {
		s.CNI = v1alpha1.CNI(m.text(m.first("spec.cni", t.cluster.take("network.cni.name"))))
	}
	if allow := t.cluster.child("allowSchedulingOnControlPlanes"); allow.node != nil && allow.node.Decode(&s.ControlPlane.AllowScheduling) == nil {
		t.cluster.take(allow.name)
	}
	m.leaveOut(t.machine.take("type"), "a machine's role comes from controlPlane or workers", "Nothing needs doing.")
	m.leaveOut(t.machine.take("network.hostname"), "each machine is named after its cluster and pool", "To choose names, list nodes in place of replicas.")
}

func (m *importer) pools(spec field) {
	s := &m.draft.Cluster.Spec
	s.ControlPlane.Replicas, s.ControlPlane.MachineTemplate = m.counted("spec.controlPlane", m.section(spec, "controlPlane"))

	workers := spec.child("workers")
	m.expect(workers, yaml.SequenceNode)
	for _, item := range workers.items() {
		if !m.expect(item, yaml.MappingNode) {
			continue
		}
		to := diag.Path("spec.workers").Index(len(s.Workers))
		pool := v1alpha1.Pool{Name: m.text(m.first(to.Child("name"), item.take("name")))}
		pool.Replicas, pool.MachineTemplate = m.counted(to, item)
		s.Workers = append(s.Workers, pool)
	}
}

// counted reads the control plane or a pool. Its machines are any Hosts.
func (m *importer) counted(to diag.Path, group field) (*int32, *v1alpha1.MachineTemplate) {
	m.origins[to] = group
	replicas := m.first(to.Child("replicas"), group.take("replicas"))
	n, err := strconv.ParseInt(m.text(replicas), 10, 32)
	if replicas.node == nil {
		m.report(replicas, diag.Errorf("", "required").WithFix("Write how many machines there are."))
	} else if err != nil && replicas.is(yaml.ScalarNode) {
		m.report(replicas, diag.Errorf("", "expected a whole number").WithFix("Write how many machines there are."))
	}

	template := m.section(group, "machineTemplate")
	group.take(template.name)
	wishes := m.section(template, "spec")
	template.take(wishes.name)
	for _, f := range append(wishes.entries(), template.entries()...) {
		m.leaveOut(f, "the machines are taken from any Host",
			"To choose among Hosts, label them and set "+string(to)+".machineTemplate.spec.hosts.selector.")
	}
	return new(int32(n)), &v1alpha1.MachineTemplate{Spec: v1alpha1.MachineSource{Hosts: &v1alpha1.HostSource{}}}
}
