package proc

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/tfdeps/tfdeps/internal/limits"
)

// promptTime is how long a person gets to answer a credentials helper.
const promptTime = 5 * time.Minute

// ErrHelperTimeout is the error of a credentials helper that ran out of time.
var ErrHelperTimeout = fmt.Errorf("it %w; see whether it waits for a login, "+
	"or allow it more seconds with TF_REGISTRY_CLIENT_TIMEOUT", ErrTimeout)

// helperTime returns how long a credentials helper may take, given the time that
// the user has set for a request, or zero. A helper may ask for a password or open
// a browser, so on a terminal the default is longer than a request's.
func helperTime(requestTimeout time.Duration) time.Duration {
	switch {
	case requestTimeout > 0:
		return requestTimeout
	case hasTerminal():
		return promptTime
	}
	return limits.Silence
}

// AskHelper runs a credentials helper. Set Timeout to the time that the user
// allows a request, or leave it zero for the default.
func (c Command) AskHelper(ctx context.Context) (Output, error) {
	c.Limit, c.What = limits.HelperReply, "its answer"
	c.Timeout = helperTime(c.Timeout)
	output, err := c.Run(ctx)
	if errors.Is(err, ErrTimeout) {
		err = ErrHelperTimeout
	}
	return output, err
}
