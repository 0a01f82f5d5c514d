/* Passing a program's folder from a running `optimize` to a new one. The new one asks through a
 * file, and the running one takes that file away and stops. */
#ifndef KB_APP_OPTIMIZE_HANDOVER_H
#define KB_APP_OPTIMIZE_HANDOVER_H

#include <stdbool.h>

typedef struct kb_handover kb_handover;

/* Until it is freed, a thread turns a request for the folder into kb_stop_request(). It also makes
 * that call at the deadline, which may be INFINITY. */
kb_handover *kb_handover_offer(const char *folder, double deadline);
void kb_handover_free(kb_handover *handover); /* Accepts NULL. */

/* Gives false if nobody has taken the request within a few seconds. */
bool kb_handover_ask(const char *folder);

#endif
