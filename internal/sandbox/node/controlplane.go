package node

import (
	"context"
	"slices"

	"github.com/cosi-project/runtime/pkg/resource"
	"github.com/siderolabs/talos/pkg/machinery/config"
	"github.com/siderolabs/talos/pkg/machinery/constants"
	"github.com/siderolabs/talos/pkg/machinery/resources/k8s"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	kruntime "k8s.io/apimachinery/pkg/runtime"

	"lemnos.dev/lemnos/internal/sandbox/backend"
	"lemnos.dev/lemnos/internal/sandbox/live"
	"lemnos.dev/lemnos/internal/sandbox/manifests"
	"lemnos.dev/lemnos/internal/sandbox/pace"
	"lemnos.dev/lemnos/internal/sandbox/release"
)

// startControlPlane runs the static pods, once the machine's own etcd is healthy.
func (b *boot) startControlPlane() {
	follow(b, state.apiServerSpec, b.runAPIServer)
	follow(b, state.controllersSpec, func(ctx context.Context, spec backend.ControllersSpec) {
		b.keepRunning(ctx, func() error { return b.spec.Kubernetes.RunControllers(ctx, spec) })
	})
	follow(b, func(s state) (config.Provider, bool) { return s.config, s.apiServerReady }, b.createManifests)
}

func (b *boot) keepRunning(ctx context.Context, run func() error) {
	_ = live.Retry(ctx, pace.ServiceRestart, func() error { // ends with ctx
		err := run()
		if err != nil && ctx.Err() == nil {
			b.log.Warn("the control plane will retry", "error", err)
		}
		return err
	})
}

// hasStorage reports whether what depends on etcd may run.
func (s state) hasStorage() bool { return s.mounted && s.controlPlaneOn && !s.etcd.corrupt }

func (s state) apiServerSpec() (backend.APIServerSpec, bool) {
	c := s.config.Cluster()
	if !s.hasStorage() || c.ServiceAccount() == nil || s.pull(c.APIServer().Image()) != nil {
		return backend.APIServerSpec{}, false
	}
	serviceIPs, _ := c.Network().APIServerIPs() // validation has parsed the subnets
	spec := backend.APIServerSpec{
		Image: c.APIServer().Image(), ExtraArgs: c.APIServer().ExtraArgs(),
		Address: s.address(), Port: uint16(c.LocalAPIServerPort()),
		Names: slices.Concat(s.names(s.ownAddresses(), s.network.VIPs, serviceIPs), c.CertSANs(), []string{
			c.Endpoint().Hostname(), "localhost", "127.0.0.1",
			"kubernetes", "kubernetes.default", "kubernetes.default.svc", "kubernetes.default.svc." + c.Network().DNSDomain(),
		}),
		Endpoint: c.Endpoint().String(), ServiceCIDRs: c.Network().ServiceCIDRs(),
		CA: c.IssuingCA(), AggregatorCA: c.AggregatorCA(), EtcdCA: c.Etcd().CA(), TrustedCAs: s.kubernetesCAs(),
		ServiceAccountKey: c.ServiceAccount().Key, SecretboxKey: c.SecretboxEncryptionSecret(), AESCBCKey: c.AESCBCEncryptionSecret(),
		BootstrapToken: c.Token().ID() + "." + c.Token().Secret(),
	}
	for _, plugin := range c.APIServer().AdmissionControl() {
		spec.Admission = append(spec.Admission, backend.AdmissionPlugin{Name: plugin.Name(), Configuration: plugin.Configuration()})
	}
	return spec, true
}

func (b *boot) runAPIServer(ctx context.Context, spec backend.APIServerSpec) {
	if version, err := release.Kubernetes(spec.Image); err == nil {
		defer b.site.Referee.APIServerUp(b.host(b.state.Get()), version)()
	}
	setReady := func(ready bool) { b.update(func(s *state) { s.apiServerReady = ready }) }
	b.keepRunning(ctx, func() error {
		defer setReady(false)
		return b.spec.Kubernetes.RunAPIServer(ctx, spec, func() {
			b.log.Info("the API server is ready")
			setReady(true)
		})
	})
}

func (s state) controllersSpec() (backend.ControllersSpec, bool) {
	c, switches := s.config.Cluster(), s.config.Machine().Controlplane()
	if !s.apiServerReady || s.cut || c.ServiceAccount() == nil {
		return backend.ControllersSpec{}, false
	}
	component := func(disabled bool, image string, args map[string]string) backend.Component {
		return backend.Component{Enabled: !disabled && s.pull(image) == nil, Image: image, ExtraArgs: args}
	}
	return backend.ControllersSpec{
		Cluster:   s.etcd.clusterID,
		Manager:   component(switches.ControllerManager().Disabled(), c.ControllerManager().Image(), c.ControllerManager().ExtraArgs()),
		Scheduler: component(switches.Scheduler().Disabled(), c.Scheduler().Image(), c.Scheduler().ExtraArgs()),
		PodCIDRs:  c.Network().PodCIDRs(), ServiceCIDRs: c.Network().ServiceCIDRs(),
		CA: c.IssuingCA(), TrustedCAs: s.kubernetesCAs(), ServiceAccountKey: c.ServiceAccount().Key,
	}, true
}

func (b *boot) createManifests(ctx context.Context, cfg config.Provider) {
	rendered, err := manifests.Render(cfg.Cluster())
	if err != nil {
		b.log.Error("a bootstrap manifest is not usable", "error", err)
	}
	b.keepRunning(ctx, func() error {
		api, err := b.connectAsAdmin(cfg, apiServerAt(b.state.Get().address(), cfg.Cluster().LocalAPIServerPort()))
		if err != nil {
			return err
		}
		defer api.Close()
		return manifests.Create(ctx, api, rendered)
	})
}

// staticPods returns the pods that Talos gives the kubelet, each with its readiness.
func (b *boot) staticPods(s state) (pods []corev1.Pod) {
	if !s.mounted {
		return nil
	}
	add := func(pod corev1.Pod, ready bool) {
		condition := corev1.PodCondition{Type: corev1.PodReady, Status: corev1.ConditionFalse}
		if ready {
			condition.Status = corev1.ConditionTrue
		}
		pod.Status = corev1.PodStatus{Phase: corev1.PodRunning, Conditions: []corev1.PodCondition{condition}}
		pods = append(pods, pod)
	}
	for _, fields := range s.config.Machine().Pods() {
		var pod corev1.Pod
		if kruntime.DefaultUnstructuredConverter.FromUnstructured(fields, &pod) == nil {
			add(pod, true)
		}
	}
	if !s.controlPlaneOn {
		return pods
	}

	c, switches := s.config.Cluster(), s.config.Machine().Controlplane()
	component := func(settings resource.Resource, image string, args map[string]string) {
		name := settings.Metadata().ID()
		source := prefixed(s.podConfigPrefix(), settings)
		add(corev1.Pod{
			TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Pod"},
			ObjectMeta: metav1.ObjectMeta{
				Name: name, Namespace: metav1.NamespaceSystem,
				Labels: map[string]string{"k8s-app": name, "component": name, "tier": "control-plane"},
				Annotations: map[string]string{
					constants.AnnotationStaticPodConfigVersion:  b.store.Version(b.ctx, source.Metadata()),
					constants.AnnotationStaticPodSecretsVersion: b.secretsVersion(),
				},
			},
			Spec: corev1.PodSpec{HostNetwork: true, Containers: []corev1.Container{{
				Name: name, Image: image, Command: append([]string{"/usr/local/bin/" + name}, flags(args)...),
			}}},
		}, s.apiServerReady && s.pull(image) == nil)
	}
	component(k8s.NewAPIServerConfig(), c.APIServer().Image(), c.APIServer().ExtraArgs())
	if !switches.ControllerManager().Disabled() {
		component(k8s.NewControllerManagerConfig(), c.ControllerManager().Image(), c.ControllerManager().ExtraArgs())
	}
	if !switches.Scheduler().Disabled() {
		component(k8s.NewSchedulerConfig(), c.Scheduler().Image(), c.Scheduler().ExtraArgs())
	}
	return pods
}
