package store

import (
	"net/http"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Failure is how the API server reports an error that it has no reason for.
func Failure(message string) error {
	return &apierrors.StatusError{ErrStatus: metav1.Status{Status: metav1.StatusFailure, Code: http.StatusInternalServerError, Message: message}}
}

// Keys implements [backend.Database].
func (s *Store) Keys() (n int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, table := range s.tables {
		n += len(table)
	}
	return n
}

// Tick implements [backend.Database], with a write that no watcher sees.
func (s *Store) Tick() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.revision++
	s.record(change{})
}

// Limit implements [backend.Database].
func (s *Store) Limit(refused func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.refused != nil && refused == nil {
		s.wake()
	}
	s.refused = refused
}

func (s *Store) checkSpace() error {
	if s.refused == nil {
		return nil
	}
	s.refused()
	return Failure("etcdserver: mvcc: database space exceeded")
}
