#include "policy/family.h"

void family_learn(struct family *family, const struct curve *curve)
{
    if (curve->duration_ms == 0)
        return;
    family->curves[family->finished_count % FAMILY_CURVES] = *curve;
    if (++family->finished_count == 0)
        family->finished_count = FAMILY_CURVES;
}
