package turns

import (
	"io"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

// The clock of these tests is simulated, so their times are exact.
func TestTheLargestDownloadGoesFirst(t *testing.T) {
	const large = 200 << 20
	for name, c := range map[string]struct {
		size             int64
		largeTakes, want time.Duration
	}{
		"a small one waits":        {10 << 20, time.Second, time.Second},
		"but not for ever":         {10 << 20, time.Hour, longestYield},
		"one of a like size goes":  {large / 2, time.Second, 0},
		"one of unknown size goes": {-1, time.Second, 0},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				var group LargestFirst
				first, leaveFirst := group.Join(t.Context(), strings.NewReader("large"), large)
				defer leaveFirst()
				timer := time.AfterFunc(c.largeTakes, func() { _, _ = io.ReadAll(first) })
				defer timer.Stop()

				start := time.Now()
				second, leaveSecond := group.Join(t.Context(), strings.NewReader("small"), c.size)
				defer leaveSecond()
				got, err := io.ReadAll(second)
				if waited := time.Since(start); string(got) != "small" || err != nil || waited != c.want {
					t.Errorf("got %q and %v after %s, want to wait %s", got, err, waited, c.want)
				}
			})
		})
	}
}
