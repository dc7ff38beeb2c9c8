/* Prints "STATE FILE HELD_MIB FORECAST_MIB" for each job in the ledger that the caller would use,
 * oldest first.
 */
#include "base/cleanup.h"
#include "ledger/ledger.h"

#include <inttypes.h>
#include <stdio.h>

int main(void)
{
    static const char *const STATES[] = {
        [JOB_WAITING] = "waiting", [JOB_RUNNING] = "running", [JOB_DYING] = "dying"};
    static struct settings settings;
    static struct machine machine;
    free(settings_load(&settings, &(struct setting_flags){0}, environ));
    machine_probe(&(struct kernel){0}, &machine);
    struct ledger ledger;
    if (ledger_open(&ledger, &machine, &settings, LEDGER_EXISTING) != 0)
        return 0;
    size_t count;
    AUTO_FREE struct ledger_entry *entries = ledger_list(&ledger, &count);
    for (size_t i = 0; i < count; i++) {
        uint32_t state = entries[i].job.state;
        printf("%s %s %" PRIu64 " %" PRIu64 "\n", state <= JOB_DYING ? STATES[state] : "corrupt",
               entries[i].file, entries[i].job.held_bytes >> 20,
               entries[i].forecast_peak_bytes >> 20);
    }
    ledger_close(&ledger);
    return 0;
}
