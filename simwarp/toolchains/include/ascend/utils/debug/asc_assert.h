#pragma once

#define ascendc_assert(condition, ...) assert(condition)
