package kube

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"lemnos.dev/lemnos/internal/engine/journal"
)

// Where the journal is kept.
const (
	journalName = "lemnos-journal"
	journalKey  = "journal.json"
)

// Journal implements journal.Shared with a ConfigMap.
type Journal struct{ client *Client }

// Journal returns the store of the cluster's journal.
func (c *Client) Journal() Journal { return Journal{client: c} }

// Read implements journal.Shared.
func (s Journal) Read(ctx context.Context) (journal.Journal, string, error) {
	var stored *corev1.ConfigMap
	err := s.client.use(ctx, func(ctx context.Context, api *server) (err error) {
		stored, err = api.CoreV1().ConfigMaps(namespace).Get(ctx, journalName, metav1.GetOptions{})
		return err
	})
	if apierrors.IsNotFound(err) {
		return journal.Journal{}, "", nil
	} else if err != nil {
		return journal.Journal{}, "", fmt.Errorf("read ConfigMap %s/%s: %w", namespace, journalName, err)
	}

	j, err := journal.Decode[journal.Journal]([]byte(stored.Data[journalKey]))
	if err != nil {
		return journal.Journal{}, "", fmt.Errorf("ConfigMap %s/%s: %w", namespace, journalName, err)
	}
	return j, stored.ResourceVersion, nil
}

// Write implements journal.Shared.
func (s Journal) Write(ctx context.Context, j journal.Journal, token string) error {
	text, err := journal.Encode(j)
	if err != nil {
		return err
	}
	stored := &corev1.ConfigMap{ObjectMeta: ownedMeta(journalName), Data: map[string]string{journalKey: string(text)}}
	stored.ResourceVersion = token

	err = s.client.use(ctx, func(ctx context.Context, api *server) (err error) {
		if token == "" {
			_, err = api.CoreV1().ConfigMaps(namespace).Create(ctx, stored, metav1.CreateOptions{})
		} else {
			_, err = api.CoreV1().ConfigMaps(namespace).Update(ctx, stored, metav1.UpdateOptions{})
		}
		return err
	})
	switch {
	case raced(err):
		return journal.ErrConflict
	case err != nil:
		return fmt.Errorf("write ConfigMap %s/%s: %w", namespace, journalName, err)
	}
	return nil
}

func ownedMeta(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: namespace, Name: name, Labels: map[string]string{"app.kubernetes.io/managed-by": "lemnos"}}
}

// raced reports whether a write failed because another came first.
func raced(err error) bool {
	return apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) || apierrors.IsNotFound(err)
}
