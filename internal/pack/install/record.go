package install

import (
	"context"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"lemnos.dev/lemnos/internal/pack"
)

func recordRef(name string) pack.Ref {
	return pack.Ref{APIVersion: "v1", Kind: "ConfigMap", Namespace: pack.RecordNamespace, Name: pack.RecordName(name)}
}

// Records returns what a cluster has of each pack. For a record that cannot be read, it returns why.
func Records(ctx context.Context, c Cluster) (records map[string]pack.Record, faults map[string]error, err error) {
	all, err := c.Records(ctx)
	if err != nil {
		return nil, nil, fmt.Errorf("list the records of packs: %w", err)
	}
	records, faults = map[string]pack.Record{}, map[string]error{}
	for i := range all {
		if name := all[i].Labels[pack.RecordLabel]; all[i].Name == pack.RecordName(name) {
			records[name], faults[name] = pack.ReadRecord(&all[i])
		}
	}
	return records, faults, nil
}

// Current returns the digest of a pack that is installed whole, or else nothing. A damaged
// record is for an Installation to report.
func Current(ctx context.Context, c Cluster, name string) (string, error) {
	record, err := readRecord(ctx, c, name)
	switch {
	case errors.Is(err, ErrFailed):
		return "", nil
	case err != nil || record.Unfinished != nil || len(record.Revisions) == 0:
		return "", err
	}
	return record.Revisions[0].Digest, nil
}

func decode(stored *unstructured.Unstructured) (pack.Record, error) {
	var typed corev1.ConfigMap
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(stored.Object, &typed); err != nil {
		return pack.Record{}, err
	}
	return pack.ReadRecord(&typed)
}

// readRecord returns an empty one for a pack that the cluster has never had.
func readRecord(ctx context.Context, c Cluster, name string) (pack.Record, error) {
	stored, err := c.Get(ctx, recordRef(name))
	if err != nil {
		return pack.Record{}, fmt.Errorf("read the pack's record: %w", err)
	} else if stored == nil {
		return pack.Record{Name: name}, nil
	}
	record, err := decode(stored)
	if err != nil {
		return record, fail("%v", err)
	}
	return record, nil
}

func writeRecord(ctx context.Context, c Cluster, record pack.Record) error {
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(record.ConfigMap())
	if err == nil {
		_, err = c.Apply(ctx, &unstructured.Unstructured{Object: fields}, metav1.ApplyOptions{FieldManager: pack.FieldManager(record.Name), Force: true})
	}
	if err != nil {
		return explain(recordRef(record.Name), err)
	}
	return nil
}
