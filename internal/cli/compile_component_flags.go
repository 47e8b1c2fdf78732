package cli

import (
	"errors"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"

	"lemnos.dev/lemnos/internal/compiler/component"
	"lemnos.dev/lemnos/internal/fleet"
)

// The limits of an RBACProfile's clusters.
const maxProfileClusters, maxClusterName = 1000, 49

// componentOptions are the flags of compile component.
type componentOptions struct {
	name, descriptor, pack string
	list, discover         bool
	installNamespace       string
	live                   fleet.Options
	timeout                time.Duration

	target               component.Target
	allClusters, ceiling bool
	dir                  string
}

var selectorOperators = map[selection.Operator]metav1.LabelSelectorOperator{
	selection.Equals: metav1.LabelSelectorOpIn, selection.DoubleEquals: metav1.LabelSelectorOpIn, selection.In: metav1.LabelSelectorOpIn,
	selection.NotEquals: metav1.LabelSelectorOpNotIn, selection.NotIn: metav1.LabelSelectorOpNotIn,
	selection.Exists: metav1.LabelSelectorOpExists, selection.DoesNotExist: metav1.LabelSelectorOpDoesNotExist,
}

// addSelector takes what kubectl does. metav1.ParseToLabelSelector refuses "!=", and drops all but the last "=" of a key.
func (o *componentOptions) addSelector(text string) error {
	requirements, err := labels.ParseToRequirements(text)
	if err != nil {
		return err
	} else if len(requirements) == 0 {
		return errors.New("it is empty; for every cluster, use --all-clusters")
	}
	if o.target.Selector == nil {
		o.target.Selector = &metav1.LabelSelector{MatchLabels: map[string]string{}}
	}
	s := o.target.Selector
	for _, r := range requirements {
		operator, values := selectorOperators[r.Operator()], r.Values().List()
		switch _, taken := s.MatchLabels[r.Key()]; {
		case operator == "":
			return fmt.Errorf("a profile cannot compare %s as a number", r.Key())
		case operator == metav1.LabelSelectorOpIn && len(values) == 1 && !taken:
			s.MatchLabels[r.Key()] = values[0]
		default:
			s.MatchExpressions = append(s.MatchExpressions, metav1.LabelSelectorRequirement{Key: r.Key(), Operator: operator, Values: values})
		}
	}
	return nil
}

func (o *componentOptions) checkSource() error {
	sources := slices.DeleteFunc([]bool{o.name != "", o.descriptor != "", o.pack != "", o.discover, o.list}, func(given bool) bool { return !given })
	switch {
	case len(sources) != 1:
		return usagef("give exactly one of a component's NAME, --descriptor, --pack, --discover and --list")
	case o.installNamespace != "" && o.name == "" && o.descriptor == "":
		return usagef("--install-namespace moves only a component from the catalog or a descriptor")
	case o.live != fleet.Options{} && o.pack == "" && !o.discover:
		return usagef("only --discover and --pack read a cluster, and take --kubeconfig or --context")
	case o.list && (o.ceiling || o.dir != "" || o.targeted()):
		return usagef("--list writes no profiles")
	case o.timeout <= 0:
		return usagef("--timeout must be more than 0")
	}
	return nil
}

func (o *componentOptions) targeted() bool {
	return o.allClusters || len(o.target.Clusters) > 0 || o.target.Selector != nil
}

func (o *componentOptions) checkTarget() error {
	switch reports := o.discover && o.dir == ""; {
	case o.allClusters && (len(o.target.Clusters) > 0 || o.target.Selector != nil):
		return usagef("--all-clusters leaves nothing for --cluster or --selector to choose")
	case o.ceiling && o.dir != "":
		return usagef("--ceiling prints a part of an RBACPolicy, which is no manifest for --out")
	case o.list || o.ceiling:
	case reports && o.targeted():
		return usagef("--discover looks at the cluster of --kubeconfig, and writes profiles for --cluster, --selector or --all-clusters only with --out DIR")
	case !reports && !o.targeted():
		return usagef("say which clusters the profiles are for: --cluster NAME, --selector LABELS or --all-clusters")
	}
	return nil
}

func (o *componentOptions) checkNames() error {
	const label = "%s has at most %d lower-case letters, digits and inner hyphens"
	switch {
	case !component.IsLabel(o.target.Namespace):
		return usagef(label, "--namespace", 63)
	case o.installNamespace != "" && !component.IsLabel(o.installNamespace):
		return usagef(label, "--install-namespace", 63)
	case o.target.Prefix != "" && !component.IsLabel(o.target.Prefix):
		return usagef(label, "--name", 63)
	case slices.ContainsFunc(o.target.Clusters, func(name string) bool { return !component.IsLabel(name) || len(name) > maxClusterName }):
		return usagef(label+"; repeat it for each cluster", "--cluster", maxClusterName)
	case len(o.target.Clusters) > maxProfileClusters:
		return usagef("a profile names at most %d clusters; use --selector", maxProfileClusters)
	}
	return nil
}

// settleTarget puts the checked flags in the form that a profile has.
func (o *componentOptions) settleTarget() {
	slices.Sort(o.target.Clusters)
	if o.target.Clusters = slices.Compact(o.target.Clusters); o.allClusters {
		o.target.Selector = &metav1.LabelSelector{}
	}
}
