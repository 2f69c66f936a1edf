"""Small files with several layers and nested entities, which several tests read."""

TREEBANK = """\
# sent_id = 1
# text = Vino del B-52.
1\tVino\tvenir\tVERB\tv\tMood=Ind|Tense=Past\t0\troot\t_\t_
2-3\tdel\t_\t_\t_\t_\t_\t_\t_\t_
2\tde\tde\tADP\tp\t_\t4\tcase\t_\t_
3\tel\tel\tDET\td\tDefinite=Def\t4\tdet\t_\t_
4\tB-52\tB-52\tPROPN\tn\t_\t1\tobl\t_\tSpaceAfter=No|NER=B-MISC
5\t.\t.\tPUNCT\tf\t_\t1\tpunct\t_\t_

# sent_id = 2
# text = Banco de Oslo o
1\tBanco\tbanco\tNOUN\tn\tNumber=Sing\t0\troot\t_\tNER=B-ORG
2\tde\tde\tADP\tp\t_\t3\tcase\t_\tNER=I-ORG
3\tOslo\tOslo\tPROPN\tn\t_\t1\tnmod\t_\tNER=I-ORG|NER2=B-LOC
4\to\to\tCCONJ\tc\t_\t1\tcc\t_\t_

"""

LEVELS = """\
Bank\tB-ORG\tO
of\tI-ORG\tO
Oslo\tI-ORG\tB-LOC
hired\tO\tO
Ada\tB-PER\tO

Rome\tB-ORG\tB-LOC
won\tO\tO

"""
SPANS = [((0, 3, "ORG"), (2, 3, "LOC"), (4, 5, "PER")), ((0, 1, "ORG"), (0, 1, "LOC"))]
