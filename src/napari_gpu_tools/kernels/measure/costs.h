// Squared distances in whole units, of type COST. Two of them add up without overflow.
#define FAR ((COST)COST_HIGHEST >> 1)

INLINE float distance_of(COST cost, float unit)
{
    return cost == FAR ? INFINITY : sqrt((float)cost) * unit;
}
