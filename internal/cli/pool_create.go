package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/yaml"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/fleet"
)

// newPool is the flags of pool create.
type newPool struct {
	given  func(flag string) bool
	bounds func() fleet.Size

	replicas, cpus                      int32
	hosts, kubevirt, hetzner, azure     string
	machineType, memory, diskSize, zone string
	labels, taints, profiles            []string
	update                              string
	healthCheck                         bool
}

func (a *app) poolCreateCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "create CLUSTER POOL",
		Short: "Add a pool of counted machines to a cluster",
		Long: `Create makes a NodePool that stands alone. It takes --replicas, or --min and --max, and
exactly one of --hosts, --kubevirt, --hetzner and --azure. With --dry-run it contacts
nothing, and prints the NodePool, for Git or to add further settings.`,
		Example: `  lemnos pool create prod storage --replicas 3 --hosts rack=b
  lemnos pool create prod burst --min 0 --max 10 --hetzner fsn1 --type cx33 --taint burst=true:NoSchedule
  lemnos pool create prod ci --replicas 2 --kubevirt lab --cpus 4 --memory 8Gi --dry-run`,
		Args: takes(2, 2),
	}
	f, where := cmd.Flags(), addManagementFlags(cmd)
	o := &newPool{given: f.Changed, bounds: addBoundsFlags(cmd)}
	f.Int32Var(&o.replicas, "replicas", 0, "keep `N` machines")
	f.StringVar(&o.hosts, "hosts", "", "take the Hosts that match `SELECTOR`, or any if it is empty")
	f.StringVar(&o.kubevirt, "kubevirt", "", "make VirtualMachines in `LOCATION`")
	f.StringVar(&o.hetzner, "hetzner", "", "make Hetzner servers in `LOCATION`")
	f.StringVar(&o.azure, "azure", "", "make Azure virtual machines in `LOCATION`")
	f.StringVar(&o.machineType, "type", "", "the `NAME` of the instance type, server type or size")
	f.Int32Var(&o.cpus, "cpus", 0, "give a VirtualMachine without a type `N` cores")
	f.StringVar(&o.memory, "memory", "", "give a VirtualMachine without a type this `SIZE` of memory, such as 8Gi")
	f.StringVar(&o.diskSize, "disk-size", "", "the `SIZE` of the system disk, on KubeVirt or Azure")
	f.StringVar(&o.zone, "zone", "", "the availability `ZONE`, on Azure")
	f.StringSliceVar(&o.labels, "label", nil, "label the Nodes with `KEY=VALUE`; can be repeated")
	f.StringSliceVar(&o.taints, "taint", nil, "taint the Nodes with `KEY[=VALUE]:EFFECT`; can be repeated")
	f.StringSliceVar(&o.profiles, "profile", nil, "use the cluster's profile `NAME`; can be repeated")
	f.StringVar(&o.update, "update-strategy", "", "the `WAY` in which machines get a new Talos: in-place (the default) or replace")
	f.BoolVar(&o.healthCheck, "health-check", false, "replace machines that stay down")
	completeWith(cmd, "update-strategy", string(v1alpha1.UpdateInPlace), string(v1alpha1.UpdateReplace))
	dryRun := f.Bool("dry-run", false, "print the NodePool, and create nothing")

	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		np, err := o.nodePool(where.Namespace, args[0], args[1])
		if err != nil {
			return err
		}
		if *dryRun {
			text, err := yaml.Marshal(np)
			if err != nil {
				return fmt.Errorf("encode the NodePool: %w", err)
			}
			return a.printResult(np, string(text))
		}
		client, err := fleet.New(*where)
		if err != nil {
			return err
		}
		change, err := client.CreatePool(cmd.Context(), np)
		if err != nil {
			return err
		}
		return a.printPoolChange(change, "Created the pool %s.\n", "")
	}
	return cmd
}

func (o *newPool) nodePool(namespace, cluster, name string) (*v1alpha1.NodePool, error) {
	if len(validation.IsDNS1123Label(cluster))+len(validation.IsDNS1123Subdomain(name))+len(validation.IsValidLabelValue(name)) > 0 || name == "controlplane" {
		return nil, usagef("the names of a cluster and a pool are DNS names in lower case, and no pool is named controlplane")
	}
	pool := v1alpha1.Pool{Name: name, Profiles: o.profiles}
	for _, set := range []func(*v1alpha1.Pool) error{o.setSize, o.setSource, o.setMarks, o.setUpkeep} {
		if err := set(&pool); err != nil {
			return nil, err
		}
	}
	return &v1alpha1.NodePool{
		TypeMeta:   metav1.TypeMeta{APIVersion: v1alpha1.APIVersion, Kind: v1alpha1.NodePoolKind},
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: v1alpha1.NodePoolName(cluster, name)},
		Spec:       v1alpha1.NodePoolSpec{Cluster: cluster, Pool: pool},
	}, nil
}

func (o *newPool) setSize(pool *v1alpha1.Pool) error {
	switch size, fixed := o.bounds(), o.given("replicas"); {
	case fixed && size == fleet.Size{} && o.replicas >= 0:
		pool.Replicas = &o.replicas
	case !fixed && size.Min != nil && size.Max != nil && 0 <= *size.Min && max(*size.Min, 1) <= *size.Max:
		pool.Autoscaling = &v1alpha1.Autoscaling{Min: *size.Min, Max: *size.Max}
	default:
		return usagef("give either --replicas, or --min and --max; none is below 0, and --max is at least 1 and at least --min")
	}
	return nil
}

func (o *newPool) setSource(pool *v1alpha1.Pool) error {
	backends := slices.DeleteFunc([]string{"hosts", "kubevirt", "hetzner", "azure"}, func(flag string) bool { return !o.given(flag) })
	if len(backends) != 1 {
		return usagef("give exactly one of --hosts, --kubevirt, --hetzner and --azure")
	}
	var (
		source v1alpha1.MachineSource
		suited []string
		at     = v1alpha1.LocationRef{Location: cmp.Or(o.kubevirt, o.hetzner, o.azure)}
	)
	switch v1alpha1.Backend(backends[0]) {
	case v1alpha1.BackendHosts:
		if source.Hosts = (&v1alpha1.HostSource{}); o.hosts != "" {
			selector, err := metav1.ParseToLabelSelector(o.hosts)
			if err != nil {
				return usagef("--hosts takes a selector such as 'rack=b,disk notin (hdd)': %v", err)
			}
			source.Hosts.Selector = selector
		}
	case v1alpha1.BackendKubeVirt:
		if typed := o.machineType != ""; typed == (o.cpus > 0) || typed == (o.memory != "") {
			return usagef("--kubevirt takes either --type, or --cpus and --memory")
		}
		suited = []string{"type", "cpus", "memory", "disk-size"}
		source.KubeVirt = &v1alpha1.KubeVirtSource{LocationRef: at, InstanceType: o.machineType, CPUs: o.cpus, Memory: o.memory, DiskSize: o.diskSize}
	case v1alpha1.BackendHetzner:
		suited, source.Hetzner = []string{"type"}, &v1alpha1.HetznerSource{LocationRef: at, ServerType: o.machineType}
	case v1alpha1.BackendAzure:
		suited, source.Azure = []string{"type", "disk-size", "zone"}, &v1alpha1.AzureSource{LocationRef: at, Size: o.machineType, DiskSize: o.diskSize, Zone: o.zone}
	}
	for _, flag := range []string{"type", "cpus", "memory", "disk-size", "zone"} {
		if o.given(flag) && !slices.Contains(suited, flag) {
			return usagef("--%s does not go with --%s", flag, backends[0])
		}
	}
	if source.Hosts == nil && (at.Location == "" || source.KubeVirt == nil && o.machineType == "") {
		return usagef("--%s takes the name of a Location, and --type", backends[0])
	}
	pool.MachineTemplate = &v1alpha1.MachineTemplate{Spec: source}
	return nil
}

// setMarks leaves out a map that has no entry, since an empty one would override the cluster's.
func (o *newPool) setMarks(pool *v1alpha1.Pool) error {
	put := func(into *map[string]string, key, value string) {
		if *into == nil {
			*into = map[string]string{}
		}
		(*into)[key] = value
	}
	valid := func(key, value string) bool {
		return len(validation.IsQualifiedName(key))+len(validation.IsValidLabelValue(value)) == 0
	}
	for _, label := range o.labels {
		key, value, ok := strings.Cut(label, "=")
		if !ok || !valid(key, value) {
			return usagef("--label takes KEY=VALUE as a Node can have it, not %q", label)
		}
		put(&pool.Labels, key, value)
	}
	for _, taint := range o.taints {
		mark, effect, _ := strings.Cut(taint, ":")
		key, value, _ := strings.Cut(mark, "=")
		if !valid(key, value) || !slices.Contains([]string{"NoSchedule", "PreferNoSchedule", "NoExecute"}, effect) {
			return usagef("--taint takes KEY[=VALUE]:EFFECT, with NoSchedule, PreferNoSchedule or NoExecute, not %q", taint)
		}
		put(&pool.Taints, key, strings.TrimPrefix(value+":"+effect, ":"))
	}
	return nil
}

func (o *newPool) setUpkeep(pool *v1alpha1.Pool) error {
	if o.healthCheck {
		pool.HealthCheck = &v1alpha1.HealthCheck{}
	}
	switch way := v1alpha1.UpdateType(o.update); way {
	case "":
	case v1alpha1.UpdateInPlace, v1alpha1.UpdateReplace:
		pool.UpdateStrategy = &v1alpha1.UpdateStrategy{Type: way}
	default:
		return usagef("--update-strategy is in-place or replace, not %q", way)
	}
	return nil
}
