package backup

import (
	"bytes"
	"errors"
	"testing"
)

func TestDecompressionStopsAtItsLimit(t *testing.T) {
	sealed, err := seal(bytes.NewReader(make([]byte, 16<<20)), nil)
	if err != nil {
		t.Fatal(err)
	}
	var plain bytes.Buffer
	err = new(Repository).unseal(&Manifest{}, databaseObject, sealed, &plain, 1<<20)
	if !errors.Is(err, ErrDamaged) || plain.Len() > 1<<20 {
		t.Errorf("got %d bytes and %v", plain.Len(), err)
	}
}
