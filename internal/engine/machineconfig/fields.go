package machineconfig

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"lemnos.dev/lemnos/internal/version"
)

// Component is a part of Kubernetes whose image a machine config names.
type Component string

// The components, in the order in which an upgrade takes them.
const (
	APIServer         Component = "kube-apiserver"
	ControllerManager Component = "kube-controller-manager"
	Scheduler         Component = "kube-scheduler"
	Proxy             Component = "kube-proxy"
	Kubelet           Component = "kubelet"
)

var imagePaths = map[Component]string{
	APIServer:         "cluster.apiServer.image",
	ControllerManager: "cluster.controllerManager.image",
	Scheduler:         "cluster.scheduler.image",
	Proxy:             "cluster.proxy.image",
	Kubelet:           "machine.kubelet.image",
}

// Image returns a component's image, or "" where the config names none.
func (c *Config) Image(component Component) string { return c.value(imagePaths[component]) }

// Version returns the version in a component's image tag, or the zero version.
func (c *Config) Version(component Component) version.Version {
	return ImageVersion(c.Image(component))
}

// ImageVersion returns the version in an image's tag, or the zero version.
func ImageVersion(image string) version.Version {
	reference, _, _ := strings.Cut(image, "@")
	tag := reference[strings.LastIndex(reference, ":")+1:]
	v, err := version.Parse(strings.TrimSuffix(strings.TrimSuffix(tag, "-fat"), "-slim"))
	if err != nil {
		return version.Version{}
	}
	return v
}

// Installer returns machine.install.image. Talos reads it only to install, so
// it says nothing about what a machine runs.
func (c *Config) Installer() string { return c.value("machine.install.image") }

// TalosCA returns the certificate of the Talos CA, as the config spells it.
func (c *Config) TalosCA() string { return c.value("machine.ca.crt") }

// Hostname returns the static hostname, or "" if the machine chooses its own.
func (c *Config) Hostname() string {
	for _, f := range c.fields {
		if f.document == "HostnameConfig" && f.path == "hostname" {
			return f.value
		}
	}
	return c.value("machine.network.hostname")
}

// BringsCNI reports whether Talos itself deploys a CNI from this config.
func (c *Config) BringsCNI() bool { return c.value("cluster.network.cni.name") != "none" }

// APIServerPort returns the port on which a control plane serves Kubernetes.
func (c *Config) APIServerPort() uint16 {
	port, err := strconv.ParseUint(c.value("cluster.controlPlane.localAPIServerPort"), 10, 16)
	if err != nil || port == 0 {
		return 6443
	}
	return uint16(port)
}

// Uses returns the first of some settings that the config has, or "". Each is
// a kind, a path, or both with a colon between, and [] is any item of a list.
func (c *Config) Uses(settings []string) string {
	if len(settings) == 0 {
		return ""
	}
	for _, f := range c.fields {
		name := anyIndex.ReplaceAllString(f.path, "[]")
		if kind, _, _ := strings.Cut(f.document, "/"); slices.Contains(settings, kind) {
			return kind
		} else if kind != "" {
			name = kind + ": " + name
		}
		if i := slices.IndexFunc(settings, func(setting string) bool { return under(name, setting) }); i >= 0 {
			return settings[i]
		}
	}
	return ""
}

// linkFields hold the name of a network link.
var linkFields = regexp.MustCompile(`^(machine\.network\.interfaces\[\d+\]\.(interface|(bond|bridge)\.interfaces\[\d+\])|name|link|parent|links\[\d+\])$`)

// Links returns the network links that the config refers to by name.
func (c *Config) Links() []string {
	var names []string
	for _, f := range c.fields {
		kind, _, _ := strings.Cut(f.document, "/")
		if (kind == "" || slices.Contains(networkKinds, kind)) && linkFields.MatchString(f.path) {
			names = append(names, f.value)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// Disabled reports whether the config switches kube-proxy off, which is the
// one component that a cluster can do without.
func (c *Config) Disabled(component Component) bool {
	return component == Proxy && c.value("cluster.proxy.disabled") == "true"
}
