package node

import (
	"cmp"
	"context"
	"maps"
	"net"
	"slices"
	"strconv"
	"strings"

	"github.com/siderolabs/talos/pkg/machinery/constants"
	"github.com/siderolabs/talos/pkg/machinery/resources/runtime"
	corev1 "k8s.io/api/core/v1"
	kruntime "k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/client-go/kubernetes"

	"lemnos.dev/lemnos/internal/sandbox/backend"
	"lemnos.dev/lemnos/internal/sandbox/kubelet"
	"lemnos.dev/lemnos/internal/sandbox/live"
	"lemnos.dev/lemnos/internal/sandbox/pace"
	"lemnos.dev/lemnos/internal/sandbox/pki"
	"lemnos.dev/lemnos/internal/sandbox/podrun"
	"lemnos.dev/lemnos/internal/sandbox/release"
)

// kubeletInput is what restarts the kubelet.
type kubeletInput struct {
	spec        kubelet.Spec
	image       string
	server      string
	args        map[string]string
	extraConfig map[string]any
	standalone  bool
	restarts    int
}

func (b *boot) startKubelet() {
	follow(b, func(s state) (kubeletInput, bool) {
		settings, cluster := s.config.Machine().Kubelet(), s.config.Cluster()
		return kubeletInput{
			spec: kubelet.Spec{
				Name: s.nodename(), Address: s.address(),
				BootstrapToken: cluster.Token().ID() + "." + cluster.Token().Secret(), TrustedCAs: s.kubernetesCAs(),
			},
			image: settings.Image(), server: s.kubernetesServer(), args: settings.ExtraArgs(), extraConfig: settings.ExtraConfig(),
			standalone: settings.SkipNodeRegistration(), restarts: s.kubelet.restarts,
		}, s.mounted && !s.kubelet.stopped
	}, b.runKubelet)
}

func (b *boot) runKubelet(ctx context.Context, in kubeletInput) {
	b.setService("kubelet", preparing, "Running pre state")
	defer b.setFinished("kubelet")
	s, err := b.state.Wait(ctx, func(s state) bool { return s.pull(in.image) == nil })
	version, tagErr := release.Kubernetes(in.image)
	if cmp.Or(err, tagErr, live.Sleep(ctx, pace.ServiceStart)) != nil {
		return
	}
	b.setRunning("kubelet")
	if in.standalone {
		<-ctx.Done()
		return
	}

	spec := in.spec
	spec.Info = corev1.NodeSystemInfo{
		KubeletVersion: "v" + version.String(), OSImage: s.osName(), OperatingSystem: "linux", Architecture: architecture,
		SystemUUID: s.uuid, BootID: s.bootID, ContainerRuntimeVersion: "containerd://" + constants.DefaultContainerdVersion,
	}
	spec.Labels, spec.Taints = in.registration()
	spec.Taints, spec.RequestServing = append(spec.Taints, s.roleTaints()...), in.requestsServing()
	defer b.site.Referee.KubeletUp(b.host(s), version)()
	kubelet.Run(ctx, spec, kubeletHost{b}, b.log)
}

// registration returns the labels and taints in the kubelet's own settings.
// These are the only taints that a worker can give itself.
func (in kubeletInput) registration() (map[string]string, []corev1.Taint) {
	var config struct {
		Taints []corev1.Taint `json:"registerWithTaints"`
	}
	_ = kruntime.DefaultUnstructuredConverter.FromUnstructured(in.extraConfig, &config) // a malformed list gives no taints
	return keyValues(in.args["node-labels"]), append(config.Taints, parseTaints(keyValues(in.args["register-with-taints"]))...)
}

// requestsServing lets the flag override the kubelet's config file.
func (in kubeletInput) requestsServing() bool {
	if on, err := strconv.ParseBool(in.args["rotate-server-certificates"]); err == nil {
		return on
	}
	on, _ := in.extraConfig["serverTLSBootstrap"].(bool)
	return on
}

func keyValues(list string) map[string]string {
	pairs := map[string]string{}
	for pair := range strings.SplitSeq(list, ",") {
		if key, value, ok := strings.Cut(pair, "="); ok {
			pairs[key] = value
		}
	}
	return pairs
}

// parseTaints reads values of the form "value:effect" or "effect".
func parseTaints(specs map[string]string) (taints []corev1.Taint) {
	for _, key := range slices.Sorted(maps.Keys(specs)) {
		value, effect, ok := strings.Cut(specs[key], ":")
		if !ok {
			value, effect = "", value
		}
		taints = append(taints, corev1.Taint{Key: key, Value: value, Effect: corev1.TaintEffect(effect)})
	}
	return taints
}

func (s state) roleTaints() []corev1.Taint {
	if !s.isControlPlane() || s.config.Cluster().ScheduleOnControlPlanes() {
		return nil
	}
	return []corev1.Taint{{Key: constants.LabelNodeRoleControlPlane, Effect: corev1.TaintEffectNoSchedule}}
}

// kubeletHost implements [kubelet.Host].
type kubeletHost struct{ *boot }

func (h kubeletHost) Connect(identity *pki.Pair, token string) (backend.KubeClient, error) {
	return h.connectKubernetes(identity, token)
}

func (h kubeletHost) Listen(port uint16) (net.Listener, error) { return h.spec.Link.Listen(port) }

func (h kubeletHost) Pods() *podrun.Node { return h.pods }

func (h kubeletHost) Refuses() bool { return h.state.Get().kubeletRefuses }

func (h kubeletHost) Identity() *pki.Pair { return h.state.Get().kubeletIdentity }

func (h kubeletHost) SaveIdentity(identity *pki.Pair) {
	h.update(func(s *state) { s.kubeletIdentity = identity })
}

func (h kubeletHost) Serving() *pki.Pair { return h.state.Get().kubeletServing }

func (h kubeletHost) SaveServing(certificate *pki.Pair) {
	h.update(func(s *state) { s.kubeletServing = certificate })
}

func (h kubeletHost) Admin() *pki.Pair {
	identity, _ := adminIdentity(h.state.Get().config) // a worker has no key to issue one with
	return identity
}

func (h kubeletHost) Desired() (kubelet.Desired, <-chan struct{}) {
	s, changed := h.state.Watch()
	machine := s.config.Machine()
	desired := kubelet.Desired{
		Labels: map[string]string{}, Annotations: map[string]string{},
		Taints:      append(s.roleTaints(), parseTaints(machine.NodeTaints())...),
		StaticPods:  s.staticPods,
		NetworkDown: slices.Contains(s.unreadyOn, s.image.Tag),
		Cordon:      slices.Contains([]runtime.MachineStage{runtime.MachineStageUpgrading, runtime.MachineStageResetting, runtime.MachineStageShuttingDown}, s.stage),
	}
	maps.Copy(desired.Labels, machine.NodeLabels())
	maps.Copy(desired.Annotations, machine.NodeAnnotations())
	if s.isControlPlane() {
		desired.Labels[constants.LabelNodeRoleControlPlane] = ""
	}
	for _, layer := range s.extensions() {
		// A schematic's ID is too long for a label.
		into := desired.Labels
		if len(validation.IsValidLabelValue(layer.Version)) > 0 {
			into = desired.Annotations
		}
		into[constants.K8sExtensionPrefix+layer.Name] = layer.Version
	}
	return desired, changed
}

func (h kubeletHost) Observed(node *corev1.Node) {
	if seen := h.state.Get().kubelet.node; seen == nil || seen.ResourceVersion != node.ResourceVersion {
		h.update(func(s *state) { s.kubelet.node = node })
	}
}

func (h kubeletHost) Deleted(ctx context.Context, pod *corev1.Pod) {
	h.consultReferee(ctx, func(ctx context.Context, api kubernetes.Interface) error {
		return h.site.Referee.PodsStopped(ctx, api, h.host(h.state.Get()), []corev1.Pod{*pod})
	})
}
