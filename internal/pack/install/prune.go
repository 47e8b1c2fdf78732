package install

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	packsv1 "lemnos.dev/lemnos/api/packs/v1alpha1"
	"lemnos.dev/lemnos/internal/pack"
)

// Remove takes a pack's marks off its objects or, with destroy, deletes them. It says of each
// that is spared why. As with Advance, an error that does not wrap ErrFailed is a reason to call it again.
func Remove(ctx context.Context, c Cluster, name string, destroy bool) (kept []string, err error) {
	record, err := readRecord(ctx, c, name)
	if err != nil {
		return nil, err
	}
	// From here on the pack is not whole, and what goes missing is no drift.
	if record.Unfinished == nil && len(record.Revisions) > 0 {
		record.Unfinished = &packsv1.Revision{Number: record.Revisions[0].Number + 1, At: record.Revisions[0].At}
		if err := writeRecord(ctx, c, record); err != nil {
			return nil, err
		}
	}
	if kept, err = prune(ctx, c, name, record.Inventory, destroy); err != nil {
		return kept, err
	}
	stored, err := c.Get(ctx, recordRef(name))
	if stored != nil {
		err = c.Delete(ctx, stored)
	}
	return kept, err
}

// prune goes in the reverse of the order of applying. It touches only what still has the pack's label,
// so a record that somebody has edited deletes nothing else.
func prune(ctx context.Context, c Cluster, name string, items []pack.Item, destroy bool) (kept []string, err error) {
	items = slices.Clone(items)
	slices.SortStableFunc(items, func(a, b pack.Item) int { return cmp.Compare(pruneOrder(a), pruneOrder(b)) })
	var going error
	for i, item := range items {
		// An operator needs its own workload and rights to let go of its objects.
		if going != nil && pruneOrder(item) != pruneOrder(items[i-1]) {
			break
		}
		live, err := c.Get(ctx, item.Ref)
		if err != nil {
			return kept, fmt.Errorf("read the %s: %w", item.Ref, err)
		} else if live == nil || !isOwned(live, name) {
			continue
		}
		why, err := dispose(ctx, c, name, item, live, destroy)
		switch {
		case err != nil:
			return kept, fmt.Errorf("prune the %s: %w", item.Ref, err)
		case why != "":
			kept = append(kept, fmt.Sprintf("the %s stays, since %s", item.Ref, why))
		case destroy && len(live.GetFinalizers()) > 0 && stageOf(item.Ref) != Foundations:
			going = cmp.Or(going, fmt.Errorf("the %s is being deleted, and waits for %v", item.Ref, live.GetFinalizers()))
		}
	}
	return kept, going
}

// pruneOrder takes webhooks first, which could refuse the rest, and then custom resources.
func pruneOrder(item pack.Item) int {
	switch kind := item.GroupKind(); {
	case kind.Group == "admissionregistration.k8s.io":
		return 0
	case !isBuiltIn(kind.Group):
		return 1
	// A kind that is on its way out would keep a namespace from being searched.
	case kind == crdKind:
		return 3 + int(Workloads)
	}
	return 2 + int(Workloads-stageOf(item.Ref))
}

func dispose(ctx context.Context, c Cluster, name string, item pack.Item, live *unstructured.Unstructured, destroy bool) (why string, err error) {
	if destroy {
		if why, err = reasonToSpare(ctx, c, name, item, live); err != nil {
			return "", err
		} else if why == "" {
			return "", c.Delete(ctx, live)
		}
	}
	labels := []string{pack.OwnerLabel(name)}
	if len(otherOwners(live, name)) == 0 {
		labels = append(labels, pack.MemberLabel)
	}
	return why, c.Unlabel(ctx, live, labels...)
}

func reasonToSpare(ctx context.Context, c Cluster, name string, item pack.Item, live *unstructured.Unstructured) (string, error) {
	switch kind, others := item.GroupKind(), otherOwners(live, name); {
	case len(others) > 0:
		return "the pack " + others[0] + " has it too", nil
	case kind.Group == "" && (kind.Kind == "PersistentVolumeClaim" || kind.Kind == "PersistentVolume"):
		return "it may hold data", nil
	case live.GetAnnotations()["helm.sh/resource-policy"] == "keep":
		return "its chart says so", nil
	case item.Adopted:
		return "it was there before the pack", nil
	case stageOf(item.Ref) != Foundations:
		return "", nil
	case kind == crdKind:
		return instances(ctx, c, live)
	}
	return contents(ctx, c, item.Name)
}

// instances says what uses a CRD.
func instances(ctx context.Context, c Cluster, crd *unstructured.Unstructured) (string, error) {
	versions, _, _ := unstructured.NestedSlice(crd.Object, "spec", "versions")
	for _, entry := range versions {
		if version, _ := entry.(map[string]any); version["served"] == true {
			kind := pack.Ref{APIVersion: fmt.Sprint(text(crd, "spec", "group"), "/", version["name"]), Kind: text(crd, "spec", "names", "kind")}
			// Its conversion webhook may have gone with the pack.
			switch some, _, err := c.List(ctx, kind); {
			case err != nil:
				return "its objects cannot be listed", ctx.Err()
			case len(some) > 0:
				return "there is the " + pack.RefOf(&some[0]).String(), nil
			}
			return "", nil
		}
	}
	return "its objects cannot be listed", nil
}

// contents says what uses a namespace. In doubt, something does.
func contents(ctx context.Context, c Cluster, namespace string) (string, error) {
	const unknown = "not all that it may hold can be listed"
	kinds, err := c.NamespacedKinds(ctx)
	if err != nil {
		return unknown, ctx.Err()
	}
	for _, kind := range kinds {
		// These only tell of other objects.
		if slices.Contains([]string{"Event", "Endpoints", "EndpointSlice", "Lease", "PodMetrics"}, kind.Kind) {
			continue
		}
		some, more, err := c.List(ctx, pack.Ref{APIVersion: kind.APIVersion, Kind: kind.Kind, Namespace: namespace})
		if err != nil && !errors.Is(err, ErrNoKind) && !apierrors.IsNotFound(err) || more {
			return unknown, ctx.Err()
		}
		if i := slices.IndexFunc(some, isInUse); i >= 0 {
			return "it holds the " + pack.RefOf(&some[i]).String(), nil
		}
	}
	return "", nil
}

// isInUse leaves out what every namespace has, and what goes with a controller that is counted itself or is gone.
func isInUse(object unstructured.Unstructured) bool {
	switch kind, name := object.GetKind(), object.GetName(); {
	case kind == "PersistentVolumeClaim":
		return true
	case kind == "ServiceAccount" && name == "default", kind == "ConfigMap" && name == "kube-root-ca.crt", object.GetDeletionTimestamp() != nil:
		return false
	}
	// Any other controller may be outside the namespace.
	owner := metav1.GetControllerOf(&object)
	return owner == nil || owner.APIVersion != "apps/v1" && owner.APIVersion != "batch/v1"
}
