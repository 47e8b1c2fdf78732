package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"

	accessv1 "lemnos.dev/lemnos/api/access/v1alpha1"
	"lemnos.dev/lemnos/internal/access"
	"lemnos.dev/lemnos/internal/compiler/component"
	"lemnos.dev/lemnos/internal/fleet"
)

type discovery struct {
	Findings []finding `json:"findings"`
	Files    []string  `json:"files"`
}

type finding struct {
	component.Finding

	// InUse says whether a pod has the ServiceAccount, if that is known.
	InUse *bool `json:"inUse,omitempty"`
}

func (a *app) discover(ctx context.Context, o *componentOptions) error {
	client, cluster, err := o.readCluster(ctx)
	if err != nil {
		return err
	}
	found, missing, err := component.Discover(cluster)
	if err != nil {
		return errors.New(fleet.Cleaned(err.Error()))
	}
	for _, role := range fleet.Cleaned(missing) {
		fmt.Fprintf(a.Err, "warning: the %s is bound, and does not exist\n", role)
	}
	if o.ceiling {
		err = a.printCeiling("what the cluster runs", a.profilesFor(found, o.target), nil)
	} else {
		err = a.reportFindings(ctx, client, found, o)
	}
	if err == nil && len(found) > 0 {
		return exitError{code: exitChanges}
	}
	return err
}

// profilesFor leaves out those that cannot be written, so that one odd binding does not hold up the rest.
func (a *app) profilesFor(found []component.Finding, target component.Target) (profiles []accessv1.RBACProfile) {
	for i := range found {
		if profile, err := found[i].Profile(target); err != nil {
			fmt.Fprintln(a.Err, "warning:", fleet.Cleaned(err.Error()))
		} else {
			profiles = append(profiles, profile)
		}
	}
	return profiles
}

func (a *app) reportFindings(ctx context.Context, client *fleet.Client, found []component.Finding, o *componentOptions) error {
	var principals []accessv1.Principal
	for _, f := range found {
		principals = append(principals, f.Principal)
	}
	used, err := client.InUse(ctx, principals)
	if err != nil {
		fmt.Fprintln(a.Err, "warning: cannot tell of every ServiceAccount whether pods use it:", err)
	}
	result := discovery{Findings: []finding{}, Files: []string{}}
	for _, f := range found {
		shown := finding{Finding: fleet.Cleaned(f)}
		if inUse, known := used[f.Principal]; known {
			shown.InUse = &inUse
		}
		result.Findings = append(result.Findings, shown)
	}
	if o.dir != "" {
		// Each has a file of its own, since the next look no longer finds what has been covered.
		for _, profile := range a.profilesFor(found, o.target) {
			stream, err := component.Stream([]string{"What lemnos compile component --discover has found in a cluster. Review it before you apply it."}, profile)
			if err != nil {
				return err
			}
			path, err := component.Write(o.dir, profile.Name, stream)
			if err != nil {
				return err
			}
			result.Files = append(result.Files, path)
		}
	}
	return a.printResult(result, discoveryText(result))
}

func discoveryText(d discovery) string {
	if len(d.Findings) == 0 {
		return "Profiles cover every right in the cluster, apart from Kubernetes' defaults and Lemnos's own.\n"
	}
	var b strings.Builder
	for _, f := range d.Findings {
		fmt.Fprintln(&b, f.Principal)
		if f.Component != "" {
			fmt.Fprintf(&b, "  Component: %s, going by its name\n", f.Component)
		}
		if f.InUse != nil {
			fmt.Fprintf(&b, "  Used by pods: %s\n", yesOrNo(*f.InUse))
		}
		fmt.Fprintf(&b, "  Bound by: %s\n  Not covered:\n    %s\n\n", strings.Join(f.Bindings, ", "), strings.Join(access.Describe(f.Uncovered...), "\n    "))
	}
	fmt.Fprintf(&b, "Found %s with rights that no profile covers.\n", countOf(len(d.Findings), "principal"))
	for _, path := range d.Files {
		fmt.Fprintln(&b, "Wrote", path)
	}
	return b.String()
}
