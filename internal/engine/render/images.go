package render

import (
	"cmp"
	"regexp"
	"strings"

	talos "github.com/siderolabs/talos/pkg/machinery/config/types/v1alpha1"
	"github.com/siderolabs/talos/pkg/machinery/constants"

	"lemnos.dev/lemnos/internal/engine/cluster"
	"lemnos.dev/lemnos/internal/version"
)

// component is a part of Kubernetes whose image a config names.
type component struct {
	path       string
	repository string
	onWorkers  bool
	version    func(Versions) version.Version
	get        func(*talos.Config) string
	set        func(*talos.Config, string)
}

var components = []component{
	{
		path: "machine.kubelet.image", repository: constants.KubeletImage, onWorkers: true,
		version: func(v Versions) version.Version { return v.Kubelet },
		get:     func(c *talos.Config) string { return deref(c.MachineConfig.MachineKubelet).KubeletImage },
		set:     func(c *talos.Config, s string) { ensure(&c.MachineConfig.MachineKubelet).KubeletImage = s },
	},
	{
		path: "cluster.apiServer.image", repository: constants.KubernetesAPIServerImage,
		version: func(v Versions) version.Version { return v.APIServer },
		get:     func(c *talos.Config) string { return deref(c.ClusterConfig.APIServerConfig).ContainerImage },
		set:     func(c *talos.Config, s string) { ensure(&c.ClusterConfig.APIServerConfig).ContainerImage = s },
	},
	{
		path: "cluster.controllerManager.image", repository: constants.KubernetesControllerManagerImage,
		version: func(v Versions) version.Version { return v.ControllerManager },
		get:     func(c *talos.Config) string { return deref(c.ClusterConfig.ControllerManagerConfig).ContainerImage },
		set:     func(c *talos.Config, s string) { ensure(&c.ClusterConfig.ControllerManagerConfig).ContainerImage = s },
	},
	{
		path: "cluster.scheduler.image", repository: constants.KubernetesSchedulerImage,
		version: func(v Versions) version.Version { return v.Scheduler },
		get:     func(c *talos.Config) string { return deref(c.ClusterConfig.SchedulerConfig).ContainerImage },
		set:     func(c *talos.Config, s string) { ensure(&c.ClusterConfig.SchedulerConfig).ContainerImage = s },
	},
	{
		path: "cluster.proxy.image", repository: constants.KubeProxyImage,
		version: func(v Versions) version.Version { return v.Proxy },
		get:     func(c *talos.Config) string { return deref(c.ClusterConfig.ProxyConfig).ContainerImage },
		set:     func(c *talos.Config, s string) { ensure(&c.ClusterConfig.ProxyConfig).ContainerImage = s },
	},
}

// setImages gives every image its version. An image that a patch removed comes
// back, since without it the version would follow Talos's default, unless
// nothing runs it.
func (d *draft) setImages(n *cluster.Node, declared version.Version, v Versions) {
	for _, c := range components {
		image := c.get(d.main())
		unused := c.repository == constants.KubeProxyImage && deref(deref(d.main().ClusterConfig.ProxyConfig).Disabled)
		if image == "" && (unused || n.Role == cluster.Worker && !c.onWorkers) {
			continue
		}
		if image == "" && c.repository == constants.KubeProxyImage && deref(deref(d.main().ClusterConfig.ProxyConfig).Disabled) {
			continue
		}
		image = cmp.Or(image, c.repository+":"+declared.String())
		c.set(d.main(), parseReference(image).retag(declared, c.version(v)).String())
	}
	if install := d.main().MachineConfig.MachineInstall; install != nil {
		install.InstallImage = installerFor(n, install.InstallImage, v)
	}
}

// installer returns the installer image that the spec asks for.
func installer(n *cluster.Node) string { return n.Image.Repository() + ":" + n.Talos.String() }

func installImage(c *talos.Config) string {
	return deref(deref(c.MachineConfig).MachineInstall).InstallImage
}

var schematicSuffix = regexp.MustCompile(`/[0-9a-f]{64}$`)

// installerFor moves an installer image, or the spec's if image is empty, to
// the given version and schematic.
func installerFor(n *cluster.Node, image string, v Versions) string {
	ref := parseReference(cmp.Or(image, installer(n)))
	if id := v.SchematicID; id != "" && id != n.Image.SchematicID {
		if schematicSuffix.MatchString(ref.repository) {
			ref.repository = schematicSuffix.ReplaceAllLiteralString(ref.repository, "/"+id)
		} else {
			factory := n.Image
			factory.Installer, factory.SchematicID = "", id
			ref.repository = factory.Repository()
		}
		ref.digest = ""
	}
	return ref.retag(n.Talos, v.Talos).String()
}

// reference is an image reference.
type reference struct{ repository, tag, digest string }

func parseReference(s string) reference {
	var ref reference
	ref.repository, ref.digest, _ = strings.Cut(s, "@")
	if i := strings.LastIndex(ref.repository, ":"); i > strings.LastIndex(ref.repository, "/") {
		ref.repository, ref.tag = ref.repository[:i], ref.repository[i+1:]
	}
	return ref
}

func (ref reference) String() string {
	s := ref.repository
	if ref.tag != "" {
		s += ":" + ref.tag
	}
	if ref.digest != "" {
		s += "@" + ref.digest
	}
	return s
}

var preRelease = regexp.MustCompile(`^-(alpha|beta|rc)\b`)

// variant returns what follows version v in the tag, such as "-slim", and false
// if the tag names another version.
func (ref reference) variant(v version.Version) (string, bool) {
	rest, ok := strings.CutPrefix(ref.tag, v.String())
	return rest, ok && (rest == "" || rest[0] == '-' && !preRelease.MatchString(rest))
}

// retag moves the tag from one version to another, keeping its variant. A
// digest belongs to the old tag, and is dropped.
func (ref reference) retag(from, to version.Version) reference {
	variant, ok := ref.variant(from)
	if !ok || to.IsZero() || to == from {
		return ref
	}
	return reference{repository: ref.repository, tag: to.String() + variant}
}
