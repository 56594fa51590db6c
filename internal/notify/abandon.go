package notify

import "context"

// Abandon gives up the deliveries that are pending, and returns how many there were.
func (o *Outbox) Abandon(ctx context.Context, why string) (int64, error) {
	return o.DB.Exec(ctx, `UPDATE notification_deliveries SET state = 'failed', last_error = $1 WHERE state = 'pending'`, why)
}
