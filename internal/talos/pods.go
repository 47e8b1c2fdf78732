package talos

import (
	"context"
	"slices"

	cosiapi "github.com/cosi-project/runtime/api/v1alpha1"
	k8sapi "github.com/siderolabs/talos/pkg/machinery/api/resource/definitions/k8s"
	"github.com/siderolabs/talos/pkg/machinery/resources/k8s"
	"google.golang.org/protobuf/proto"

	"lemnos.dev/lemnos/internal/engine/facts"
)

// readStaticPods reads the control plane pods that Talos wants running.
func readStaticPods(ctx context.Context, s *session, m *facts.Machine) error {
	return listRaw[*k8s.StaticPod](ctx, s, func(wire *cosiapi.Resource) error {
		name, spec := wire.GetMetadata().GetId(), wire.GetSpec().GetProtoSpec()
		if !slices.Contains([]string{k8s.APIServerID, k8s.ControllerManagerID, k8s.SchedulerID}, name) {
			return nil
		}
		known := s.pods[name]
		if known.spec != string(spec) {
			known = knownPod{spec: string(spec), pod: decodePod(name, spec)}
			s.pods[name] = known
		}
		m.StaticPods = append(m.StaticPods, known.pod)
		return nil
	})
}

// knownPod saves decoding a pod at every look.
type knownPod struct {
	spec string
	pod  facts.StaticPod
}

// decodePod leaves the image of a pod that cannot be read empty, which no
// running pod matches.
func decodePod(name string, wire []byte) facts.StaticPod {
	var spec k8sapi.StaticPodSpec
	_ = proto.Unmarshal(wire, &spec)
	pod := spec.GetPod().GetFields()

	annotations := map[string]string{}
	for key, value := range pod["metadata"].GetStructValue().GetFields()["annotations"].GetStructValue().GetFields() {
		annotations[key] = value.GetStringValue()
	}
	container := first(pod["spec"].GetStructValue().GetFields()["containers"].GetListValue().GetValues())
	return facts.StaticPod{
		Name: name, Image: container.GetStructValue().GetFields()["image"].GetStringValue(), Revision: facts.PodRevision(annotations),
	}
}
