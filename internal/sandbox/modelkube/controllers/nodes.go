package controllers

import (
	"crypto/x509"
	"encoding/binary"
	"encoding/pem"
	"net/netip"
	"slices"
	"time"

	certificatesv1 "k8s.io/api/certificates/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"lemnos.dev/lemnos/internal/sandbox/modelkube/store"
	"lemnos.dev/lemnos/internal/sandbox/pace"
	"lemnos.dev/lemnos/internal/sandbox/pki"
)

// signRequests approves and signs the kubelets' client certificates.
func (m *manager) signRequests() {
	for _, csr := range store.All[*certificatesv1.CertificateSigningRequest](m.tx) {
		if len(csr.Status.Certificate) > 0 || csr.Spec.SignerName != certificatesv1.KubeAPIServerClientKubeletSignerName {
			continue
		}
		block, _ := pem.Decode(csr.Spec.Request)
		if block == nil {
			continue
		}
		request, err := x509.ParseCertificateRequest(block.Bytes)
		if err != nil {
			continue
		}
		cert, err := pki.Sign(m.spec.CA, request.PublicKey, pki.Request{
			CommonName: request.Subject.CommonName, Organizations: request.Subject.Organization, Client: true, Lifetime: pki.Year,
		})
		if err != nil {
			continue
		}
		store.Edit(m.tx, csr, func(csr *certificatesv1.CertificateSigningRequest) {
			csr.Status = certificatesv1.CertificateSigningRequestStatus{Certificate: cert, Conditions: []certificatesv1.CertificateSigningRequestCondition{
				{Type: certificatesv1.CertificateApproved, Status: corev1.ConditionTrue, Reason: "AutoApproved"},
			}}
		})
	}
}

// monitorNodes gives up on silent kubelets, and turns conditions into taints.
func (m *manager) monitorNodes() {
	for _, node := range store.All[*corev1.Node](m.tx) {
		since, silent := m.tx.SilentSince(node.Name)
		since = slices.MaxFunc([]time.Time{since, m.started, node.CreationTimestamp.Time}, time.Time.Compare)
		if silent && store.Readiness(node) != corev1.ConditionUnknown && m.reached(since.Add(pace.NodeGrace)) {
			node = m.giveUpOn(node)
		}

		ready := store.Readiness(node)
		for _, rule := range []struct {
			key     string
			effect  corev1.TaintEffect
			applies bool
		}{
			{corev1.TaintNodeUnschedulable, corev1.TaintEffectNoSchedule, node.Spec.Unschedulable},
			{corev1.TaintNodeNotReady, corev1.TaintEffectNoSchedule, ready == corev1.ConditionFalse},
			{corev1.TaintNodeNotReady, corev1.TaintEffectNoExecute, ready == corev1.ConditionFalse},
			{corev1.TaintNodeUnreachable, corev1.TaintEffectNoSchedule, ready == corev1.ConditionUnknown},
			{corev1.TaintNodeUnreachable, corev1.TaintEffectNoExecute, ready == corev1.ConditionUnknown},
		} {
			same := func(t corev1.Taint) bool { return t.Key == rule.key && t.Effect == rule.effect }
			if slices.ContainsFunc(node.Spec.Taints, same) == rule.applies {
				continue
			}
			node = store.Edit(m.tx, node, func(node *corev1.Node) {
				if node.Spec.Taints = slices.DeleteFunc(node.Spec.Taints, same); rule.applies {
					node.Spec.Taints = append(node.Spec.Taints, corev1.Taint{Key: rule.key, Effect: rule.effect, TimeAdded: new(metav1.Now().Rfc3339Copy())})
				}
			})
		}
	}
}

func (m *manager) giveUpOn(node *corev1.Node) *corev1.Node {
	for _, pod := range store.All[*corev1.Pod](m.tx) {
		if pod.Spec.NodeName == node.Name && store.IsReady(pod) {
			store.Edit(m.tx, pod, func(pod *corev1.Pod) {
				store.SetCondition(pod, corev1.PodCondition{Type: corev1.PodReady, Status: corev1.ConditionFalse})
			})
		}
	}
	return store.Edit(m.tx, node, func(node *corev1.Node) {
		for i := range node.Status.Conditions {
			c := &node.Status.Conditions[i]
			c.Status, c.Reason, c.Message = corev1.ConditionUnknown, "NodeStatusUnknown", "Kubelet stopped posting node status."
			c.LastTransitionTime = metav1.Now()
		}
	})
}

// assignSubnets gives each Node a /24 of the first pod subnet, while they last.
func (m *manager) assignSubnets() {
	nodes := store.All[*corev1.Node](m.tx)
	if len(m.spec.PodCIDRs) == 0 || !slices.ContainsFunc(nodes, func(n *corev1.Node) bool { return n.Spec.PodCIDR == "" }) {
		return
	}
	pool, err := netip.ParsePrefix(m.spec.PodCIDRs[0])
	if err != nil || !pool.Addr().Is4() {
		return
	}
	taken := map[string]bool{}
	for _, node := range nodes {
		taken[node.Spec.PodCIDR] = true
	}
	next := pool.Masked().Addr().As4()
	for _, node := range nodes {
		for node.Spec.PodCIDR == "" && pool.Contains(netip.AddrFrom4(next)) {
			if subnet := netip.PrefixFrom(netip.AddrFrom4(next), 24).String(); !taken[subnet] {
				node = store.Edit(m.tx, node, func(node *corev1.Node) { node.Spec.PodCIDR, node.Spec.PodCIDRs = subnet, []string{subnet} })
			}
			binary.BigEndian.PutUint32(next[:], binary.BigEndian.Uint32(next[:])+1<<8)
		}
	}
}

// evictFromNodes removes the pods of a deleted Node, and deletes those whose
// patience with a NoExecute taint is over. Neither asks a disruption budget.
func (m *manager) evictFromNodes() {
	orphaned := map[types.UID]time.Time{}
	for _, pod := range store.All[*corev1.Pod](m.tx) {
		switch node := store.Find[*corev1.Node](m.tx, "", pod.Spec.NodeName); {
		case pod.Spec.NodeName == "":
		case node == nil:
			since, known := m.orphaned[pod.UID]
			if !known {
				since = time.Now()
			}
			if orphaned[pod.UID] = since; m.reached(since.Add(pace.OrphanedPod)) {
				store.Purge(m.tx, pod)
			}
		case pod.DeletionTimestamp == nil && slices.ContainsFunc(node.Spec.Taints, func(t corev1.Taint) bool { return m.expels(t, pod) }):
			store.Disrupt(m.tx, pod, "DeletionByTaintManager", nil)
		}
	}
	m.orphaned = orphaned
}

func (m *manager) expels(taint corev1.Taint, pod *corev1.Pod) bool {
	if taint.Effect != corev1.TaintEffectNoExecute || pod.Annotations[corev1.MirrorPodAnnotationKey] != "" {
		return false
	}
	toleration := store.Toleration(&pod.Spec, taint)
	if toleration == nil || toleration.TolerationSeconds == nil {
		return toleration == nil
	}
	since := pod.CreationTimestamp.Time
	if taint.TimeAdded != nil && taint.TimeAdded.After(since) {
		since = taint.TimeAdded.Time
	}
	return m.reached(since.Add(time.Duration(*toleration.TolerationSeconds) * time.Second))
}
