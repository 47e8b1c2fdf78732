package scaffold

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/diag"
	"lemnos.dev/lemnos/internal/version"
)

const poolName = "general"

// spec builds the cluster that the options describe, valid or not.
func (o *Options) spec() *v1alpha1.TalosCluster {
	tc := &v1alpha1.TalosCluster{}
	tc.APIVersion, tc.Kind, tc.Name = v1alpha1.APIVersion, v1alpha1.TalosClusterKind, o.Name

	s := &tc.Spec
	s.TalosVersion = cmp.Or(o.Talos, version.DefaultTalos().String())
	talos, _ := version.Parse(s.TalosVersion)
	release, known := version.TalosRelease(talos)
	if !known {
		// The version is reported later. This keeps other fields from echoing it.
		release, _ = version.TalosRelease(version.DefaultTalos())
	}
	s.KubernetesVersion = cmp.Or(o.Kubernetes, release.DefaultKubernetes.String())
	s.ConfigContract = release.Talos.MinorString()
	if newest := version.NewestContract(); release.Talos.Compare(newest) > 0 {
		s.ConfigContract = newest.MinorString()
	}

	s.ClusterEndpoint = o.Endpoint
	s.Install = &v1alpha1.Install{Disk: cmp.Or(o.Disk, DefaultDisk)}
	s.ControlPlane.VIP = o.VIP
	// A node's name must differ from the others before its first dot.
	prefix := strings.ReplaceAll(o.Name, ".", "-")
	s.ControlPlane.Nodes = nodes(prefix+"-cp", o.ControlPlanes)
	if len(o.Workers) > 0 {
		s.Workers = []v1alpha1.Pool{{Name: poolName, Nodes: nodes(prefix+"-"+poolName, o.Workers)}}
	}
	chooseSubnets(s)
	return tc
}

func nodes(prefix string, addresses []string) []v1alpha1.Node {
	out := make([]v1alpha1.Node, len(addresses))
	for i, address := range addresses {
		out[i] = v1alpha1.Node{Name: fmt.Sprintf("%s-%d", prefix, i), Address: strings.TrimSpace(address)}
	}
	return out
}

// arguments maps fields of the spec to the arguments that they came from.
var arguments = []struct {
	field *regexp.Regexp
	name  string
}{
	{regexp.MustCompile(`metadata\.name|spec\.(controlPlane|workers\[0\])\.nodes\[\d+\]\.name`), "NAME"},
	{regexp.MustCompile(`spec\.controlPlane\.nodes(\[\d+\]\.address)?`), "--control-plane"},
	{regexp.MustCompile(`spec\.workers\[0\]\.nodes\[\d+\]\.address`), "--workers"},
	{regexp.MustCompile(`spec\.controlPlane\.vip`), "--vip"},
	{regexp.MustCompile(`spec\.clusterEndpoint`), "--endpoint"},
	{regexp.MustCompile(`spec\.talosVersion`), "--talos"},
	{regexp.MustCompile(`spec\.kubernetesVersion`), "--kubernetes"},
	{regexp.MustCompile(`spec\.install\.disk`), "--disk"},
}

// byArgument words problems in terms of the command line, since the user has
// no file to look at yet. Each node repeats a bad name, so only one is kept.
func byArgument(problems diag.List) diag.List {
	var out diag.List
	nameReported := false
	for _, d := range problems {
		for _, a := range arguments {
			d.Field = diag.Path(a.field.ReplaceAllString(string(d.Field), a.name))
			d.Message = a.field.ReplaceAllString(d.Message, a.name)
		}
		if d.Field != "NAME" || !nameReported {
			out.Add(d)
		}
		nameReported = nameReported || d.Field == "NAME"
	}
	return out
}
