package assemble

import (
	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/engine/cluster"
	"lemnos.dev/lemnos/internal/request"
)

// Layered are the kinds of request that can be part of a cluster's desired state.
func Layered() []v1alpha1.Request {
	return []v1alpha1.Request{&v1alpha1.NodeMaintenance{}, &v1alpha1.NodeOperation{}, &v1alpha1.ClusterReset{}}
}

// LayOver applies the layers to the spec. One whose pool has gone since has no say any more.
func (m *Model) LayOver(layers []v1alpha1.Request) {
	for _, r := range layers {
		in, err := request.Of(r)
		switch {
		case err != nil:
		case in.Operation == v1alpha1.OperationReset:
			m.Reset, m.ResetAt = request.Name(r), r.RequestStatus().FinishedAt
			for _, skip := range in.Parts[0].Skip {
				if skip.Check == cluster.CheckEveryNode {
					m.Spared = append(m.Spared, skip.Node)
				}
			}
		// Under Cluster API, a change of size is made once.
		case in.IsLayer() && (in.Reshape == nil || !m.Object.Spec.UsesCAPI()):
			_ = m.Lay(in)
			if m.Layers = append(m.Layers, request.Name(r)); !r.RequestStatus().Phase.Ended() {
				m.Underway = request.Name(r)
			}
		}
	}
}

// Lay applies one request to the spec.
func (m *Model) Lay(in *request.Intent) error {
	if in.Overlay != nil {
		m.overlays = append(m.overlays, *in.Overlay)
	}
	if in.Reshape == nil || m.Object.Spec.UsesCAPI() {
		return nil
	}
	return in.Reshape(&m.Object.Spec)
}
